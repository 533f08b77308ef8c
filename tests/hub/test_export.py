"""What reaches a project's runs from its hub, and what never does."""

import hashlib
import json
import shutil

import pytest

from support.project import PLAN, needs_box


def prompt(project):
    project.add()
    project.fire("implementer")
    return project.prompts("planner")[-1]


def notices(project):
    return " ".join(project.json("status")["notices"])


def test_a_run_gets_rules_skills_memory_and_only_its_own_pack(hub, join):
    packs = {".cockpit/packs/web.md": "WEB-PACK", ".cockpit/packs/api.md": "API-PACK"}
    hub.commit({**packs, ".cockpit/memory.md": "- MEMORY", ".cockpit/skills/release/SKILL.md": "SKILL"})
    web = join("web", files={".cockpit/memory.md": "- OWN-NOTE"})
    web.script(planner='cat "$COCKPIT_INPUTS"/hub/skills/release/SKILL.md >"$SHARED/saw";' + PLAN)
    given = prompt(web)
    assert all(word in given for word in ("RULE-ONE", "WEB-PACK", "- MEMORY", "OWN-NOTE", "release/SKILL.md"))
    assert "API-PACK" not in given and (web.shared / "saw").read_text() == "SKILL"
    assert "export" not in notices(web) and web.git("status", "--porcelain") == ""


def edit(copy):
    (copy / "rules/style.md").write_text("FORGED\n")


def forge(copy):
    edit(copy)
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["files"]["rules/style.md"] = hashlib.sha256(b"FORGED\n").hexdigest()
    (copy / "manifest.json").write_text(json.dumps(manifest, separators=(",", ":")))


def add_file(copy):
    (copy / "rules/more.md").write_text("FORGED\n")


@pytest.mark.parametrize("tamper", [edit, forge, add_file, shutil.rmtree])
def test_a_copy_that_does_not_match_the_hubs_manifest_is_not_used(hub, join, tamper):
    web = join("web")
    tamper(web.ws.state_dir / "export")
    given = prompt(web)
    assert "FORGED" not in given and "RULE-ONE" not in given
    assert "not used" in notices(web) and "cockpit hub export" in notices(web)
    web.cli("hub", "export")
    assert "export" not in notices(web)


def test_uncommitted_edits_and_links_never_reach_an_export(hub, join):
    web = join("web")
    (hub.shared / "private").write_text("PRIVATE")
    (hub.root / ".cockpit/rules/link.md").symlink_to(hub.shared / "private")
    hub.git("add", "--all")
    hub.git("commit", "-qm", "A link")
    (hub.root / ".cockpit/rules/style.md").write_text("DRAFT")
    (hub.root / ".cockpit/rules/staged.md").write_text("DRAFT")
    hub.git("add", ".cockpit/rules/staged.md")
    hub.fire("sweep", requested=True)
    assert [path.name for path in (web.ws.state_dir / "export/rules").iterdir()] == ["style.md"]
    given = prompt(web)
    assert "RULE-ONE" in given and "DRAFT" not in given and "PRIVATE" not in given


def test_lag_counts_commits_to_exported_files_and_shows_for_a_refused_copy_too(hub, join):
    web = join("web")
    hub.commit({"README.md": "Not exported"})
    assert "export" not in notices(web)
    hub.commit({".cockpit/rules/style.md": "RULE-TWO"})
    assert "in use (1 commit behind)" in notices(web)
    edit(web.ws.state_dir / "export")
    assert "not used (1 commit behind)" in notices(web)


def test_large_rules_are_cut_in_the_prompt(make_project):
    project = make_project(files={".cockpit/rules/long.md": "a rule\n" * 50_000})
    given = prompt(project)
    assert len(given) < 20_000 and "cut short" in given


def test_a_project_whose_hub_is_gone_works_on_and_can_leave(hub, join):
    web = join("web")
    hub.root.rename(hub.root.with_name("moved"))
    assert "RULE-ONE" not in prompt(web) and web.state() == "plan-review"
    assert "is gone" in notices(web)
    assert [one["state"] for one in web.json("hub", "projects")] == ["unknown", "not started"]
    web.cli("hub", "leave")
    assert "hub" not in notices(web)


@needs_box
def test_a_builder_cannot_reach_the_copy_the_manifest_or_the_drop(hub, join):
    web = join("web")
    hub.cli("hub", "drop")
    places = [web.ws.state_dir / "export", hub.ws.state_dir / "manifests", hub.ws.state_dir / "drop"]
    web.script(planner="".join(f'touch "{place}/mine";' for place in places) + PLAN)
    prompt(web)
    assert web.state() == "plan-review" and not any((place / "mine").exists() for place in places)
