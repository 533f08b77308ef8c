"""Other tools' backlogs become tasks with their details, order and dependencies, and none of them twice."""

import json
import shutil

import pytest

from cockpit.config.backlogs import backlog_md
from cockpit.model import limits
from cockpit.tasks import backlog, decisions
from cockpit.tasks.moves import editing


def item(id, title, *after, done=False, details=None):
    return {"id": id, "title": title, "after": after, "done": done, "details": details or f"About {title}."}


def as_task_master(items):
    tasks = [
        {"id": one["id"], "title": one["title"], "details": one["details"], "dependencies": one["after"]}
        | {"status": "done" if one["done"] else "pending"}
        for one in items
    ]
    return {"tasks.json": json.dumps({"master": {"tasks": tasks, "metadata": {}}}, indent=2)}


def as_ralph(items):
    stories = [
        {"id": f"US-{one['id']}", "title": one["title"], "description": one["details"], "passes": one["done"]}
        | {"dependsOn": [f"US-{id}" for id in one["after"]]}
        for one in items
    ]
    return {"prd.json": json.dumps({"branchName": "ralph/notes", "userStories": stories}, indent=2)}


def issue(id, title=None, *, blocks=(), parent=None, **fields):
    links = [{"depends_on_id": other, "type": "blocks"} for other in blocks]
    links += [{"depends_on_id": parent, "type": "parent-child"}] if parent else []
    return (
        json.dumps({"id": id, "title": title or id, "issue_type": "task", "dependencies": links} | fields)
        + "\n"
    )


def as_beads(items):
    lines = [
        issue(
            f"bd-{one['id']}",
            one["title"],
            blocks=[f"bd-{id}" for id in one["after"]],
            description=one["details"],
            status="closed" if one["done"] else "open",
        )
        for one in items
    ]
    return {"issues.jsonl": "".join(lines)}


def task_file(id, title, body="", status="To Do", **fields):
    more = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"---\nid: {id}\ntitle: {title}\nstatus: {status}\n{more}---\n\n{body}\n"


def as_backlog_md(items):
    return {
        f"tasks/task-{one['id']} - x.md": task_file(
            f"task-{one['id']}",
            one["title"],
            one["details"],
            "Done" if one["done"] else "To Do",
            dependencies=[f"task-{id}" for id in one["after"]],
        )
        for one in items
    }


each_tool = pytest.mark.parametrize("tool", [as_task_master, as_ralph, as_beads, as_backlog_md])


@pytest.fixture
def take(project, tmp_path):
    """Writes the files into an empty folder and imports the first, or its folder if that is `tasks`."""

    def take(files, *options, folder="one", status=0, save=str.encode):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
        for name, text in files.items():
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(save(text if isinstance(text, str) else json.dumps(text)))
        first = next(iter(files))
        path = tmp_path / folder / ("" if first.startswith("tasks/") else first)
        return project.cli("task", "import", path, *options, status=status)

    return take


def board(project):
    """Returns the titles in the backlog's order, each with the titles that it follows."""
    tasks = project.json("task", "list")
    titles = {task["id"]: task["title"] for task in tasks}
    return [(task["title"], *(titles[id] for id in task["after"])) for task in tasks]


def refused(project, done, *words):
    assert done.out == "" and done.err.count("\n") == 1 and all(word in done.err for word in words), done.err
    assert board(project) == []


@each_tool
def test_open_items_come_with_details_and_after_what_they_depend_on(project, take, tool):
    items = [item(1, "Old", done=True), item(2, "Page", 1, 3), item(3, "Store"), item(4, "Lost", 9)]
    done = take(tool(items))
    assert done.out == "t1\nt2\nt3\n" and "a dependency that was not found" in done.err
    assert board(project) == [("Store",), ("Page", "Store"), ("Lost",)]
    assert project.task("t2").text.startswith("Page\n\n") and "About Page." in project.task("t2").text
    assert take(tool(items)).err == "0 added, 3 there already\n"


@each_tool
@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"\n\n{text}\n\n".encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["byte-order mark", "CRLF", "CR", "blank lines around", "no last newline"],
)
def test_a_file_as_people_save_it_is_the_same_backlog(take, tool, save):
    files = tool([item(1, "Café"), item(2, "Two", 1)])
    take(files)
    assert take(files, save=save).err == "0 added, 2 there already\n"


@each_tool
def test_a_file_that_is_moved_and_edited_updates_its_tasks(project, take, tool, tmp_path):
    take(tool([item(1, "One"), item(2, "Two", 1), item(3, "Three", 1)]))
    shutil.rmtree(tmp_path / "one")
    edited = [item(1, "First", details="About One."), item(2, "Two", 4, details="Anew."), item(4, "Four", 1)]
    done = take(tool([*edited, item(7, "Three", 1)]), folder="two")
    assert done.err == "1 added, 3 there already, of which 3 updated\n"
    assert board(project) == [("First",), ("Two", "Four"), ("Three", "First"), ("Four", "First")]
    assert "Anew." in project.task("t2").text


@each_tool
def test_an_edited_copy_is_known_by_the_items_that_are_intact(take, tool):
    take(tool([item(1, "One"), item(2, "Two")]))
    assert take(tool([item(1, "One"), item(2, "Two", details="Anew.")]), folder="two").out == ""


@each_tool
def test_another_backlog_with_the_same_ids_is_added_whole(project, take, tool):
    take(tool([item(1, "Set up", details="The API."), item(2, "Routes", 1)]))
    take(tool([item(1, "Set up", details="The site."), item(2, "Pages", 1)]), folder="two")
    assert project.task("t4").after == ["t3"] and "The API." in project.task("t1").text
    assert take(tool([item(1, "Written over it"), item(2, "And more", 1)])).out == "t5\nt6\n"


@each_tool
def test_a_cycle_is_named_and_nothing_is_added(project, take, tool):
    done = take(tool([item(1, "Free"), item(2, "Two", 3), item(3, "Three", 2)]), status=2)
    refused(project, done, "cycle", "2 → ", "3 → ")
    assert take(tool([item(2, "Two", 3), item(3, "Three", 2, done=True)])).out == "t1\n"


@each_tool
def test_an_error_half_way_adds_nothing_and_the_next_import_adds_all(project, take, tool):
    done = take(tool([item(1, "One"), item(2, "Two", details="x" * limits.TASK_TEXT)]), status=2)
    refused(project, done, "2: the text is over the limit")
    assert take(tool([item(1, "One"), item(2, "Two")])).err == "2 added\n"


def test_a_long_chain_of_dependencies_on_later_items(project, take):
    take(as_task_master([item(n, f"T{n}", n + 1) for n in range(1, 1201)]))
    assert board(project)[-1] == ("T1", "T2")


def test_what_is_planned_or_edited_here_is_not_overwritten(project, take, tmp_path):
    take(as_beads([item(1, "One"), item(2, "Two"), item(3, "Three")]))
    project.fire("implementer")
    (tmp_path / "mine.md").write_text("My own words")
    project.cli("task", "edit", "t2", "--file", tmp_path / "mine.md")
    done = take(
        as_beads([item(1, "One", details="A"), item(2, "Two", details="B"), item(3, "Three", done=True)])
    )
    assert "already planned or edited here: t1, t2\n" in done.err and "until you drop it: t3\n" in done.err
    assert "About One." in project.task("t1").text and project.task("t2").text == "My own words"


def test_a_new_item_follows_the_parts_of_a_split_task_and_not_a_dropped_one(project, take):
    items = [item(1, "Dropped"), item(2, "Split")]
    take(as_beads(items))
    project.cli("task", "drop", "t1")
    with editing(project.ws, "t2") as task:
        backlog.split(project.ws, task, ["First half", "Second half"])
    done = take(as_beads([*items, item(3, "New", 1, 2)]))
    assert done.out == "t5\n" and "without a dropped dependency: bd-3 (on bd-1)\n" in done.err
    assert board(project)[3:] == [("Second half", "First half"), ("New", "First half", "Second half")]


def test_task_master_statuses_priorities_and_ids(project, take):
    tasks = [
        {"id": 1, "title": "Low", "priority": "low", "details": None, "dependencies": ["3"]},
        {"id": "2", "title": "Deferred", "status": "deferred"},
        {"id": 3, "title": "Cancelled", "status": "cancelled"},
        {"id": 4, "title": "Held", "dependencies": [2]},
        {"id": "api", "title": "Odd", "status": "mulling"},
        {"id": 6, "title": "High", "priority": "high", "status": "in-progress"},
    ]
    assert take({"tasks.json": {"tasks": tasks}}).err.splitlines() == [
        "taken as open, with the unknown status `mulling`: task api",
        "added without a cancelled dependency: task 1 (on task 3)",
        "left out, as deferred: task 2",
        "left out, as waiting for one that is left out: task 4",
        "3 added",
    ]
    tasks[1]["status"] = "pending"
    take({"tasks.json": {"master": {"tasks": tasks}}})
    assert board(project) == [("High",), ("Odd",), ("Low",), ("Deferred",), ("Held", "Deferred")]


def test_task_master_subtasks_are_the_steps_of_their_task(project, take):
    steps = [
        {"id": 1, "title": "Schema", "status": "done", "details": "A long diary."},
        {"id": 2, "title": "Queries", "details": "Use an index.", "dependencies": [1, "2.1"]},
        {"id": 3, "title": "Cache", "status": "cancelled"},
    ]
    tasks = [
        {"id": 1, "title": "Store", "description": "Keep notes.", "testStrategy": "Reopen it.", "subtasks": steps},
        {"id": 2, "title": "Types", "subtasks": [{"id": 1, "title": "Note"}, {"id": 2, "title": "Row", "dependencies": ["1.2"]}]},
        {"id": 3, "title": "Needs a finished step", "dependencies": [1.1]},
        {"id": 4, "title": "Needs an open step", "dependencies": ["1.2"]},
    ]  # fmt: skip
    take({"tasks.json": {"tasks": tasks}})
    assert board(project) == [
        ("Types",),
        ("Store", "Types"),
        ("Needs a finished step",),
        ("Needs an open step", "Store"),
    ]
    assert project.task("t2").text == (
        "Store\n\nKeep notes.\n\n## Test strategy\n\nReopen it.\n\n## Subtasks\n\n- [x] 1. Schema\n"
        "- [ ] 2. Queries (after 1, 2.1)\n  Use an index.\n- 3. Cache (cancelled, so not part of this task)\n\n"
        "Imported from task-master: task 1"
    )


def test_task_master_tags(project, take):
    tags = {name: {"tasks": [{"id": 1, "title": f"In {name}"}]} for name in ("master", "api", "web")}
    files = {".taskmaster/tasks/tasks.json": tags}
    refused(project, take(files, "--tag", "apo", status=2), "`apo`", "master, api, web")
    assert (
        "only the tag `api` was read" in take(files | {".taskmaster/state.json": {"currentTag": "api"}}).err
    )
    take(files)
    take(files, "--tag", "web")
    assert board(project) == [("In api",), ("In master",), ("In web",)]


def test_ralph_stories_follow_each_other_by_priority(project, take):
    stories = [
        {"id": "US-001", "title": "Last", "priority": 10, "acceptanceCriteria": ["Fast", "Typed"], "notes": "See x."},
        {"id": "US-002", "title": "Passed", "priority": 2, "passes": True},
        {"id": "US-003", "title": "First", "priority": 1, "passes": False},
    ]  # fmt: skip
    take({"prd.json": {"branchName": "a", "description": "Tags for notes", "userStories": stories}})
    assert board(project) == [("First",), ("Last", "First")]
    assert all(part in project.task("t2").text for part in ("- Fast\n- Typed", "See x.", "Tags for notes"))
    next_feature = {"branchName": "b", "userStories": [stories[0] | {"notes": "Of another feature."}]}
    assert take({"prd.json": next_feature}).out == "t3\n"


def test_a_beads_epic_is_its_children(project, take):
    lines = [
        issue("After", blocks=["Epic"], priority=0),
        issue("Epic", issue_type="epic", blocks=["Before"], description="The aim."),
        issue(
            "Child", parent="Epic", blocks=["Epic"], design="Two tables.", comments=[{"text": "Mind UTC."}]
        ),
        issue("Before", priority=4),
        issue("Bare epic", issue_type="epic"),
        issue("Shelved", issue_type="epic", status="deferred"),
        issue("Shelved child", parent="Shelved"),
    ]
    assert "part of Shelved, which is deferred: Shelved child" in take({"issues.jsonl": "".join(lines)}).err
    assert board(project) == [("Bare epic",), ("Before",), ("Child", "Before"), ("After", "Before", "Child")]
    assert all(part in project.task("t3").text for part in ("The aim.", "Two tables.", "Mind UTC."))


def test_what_is_not_work_in_beads_is_left_out(project, take):
    lines = [
        '{"_type":"memory","key":"k","value":"v"}\n',
        issue("Mail", issue_type="message"),
        issue("Deleted", status="tombstone"),
        issue("Later", defer_until="2999-01-01T00:00:00.123456789-07:00"),
        issue("Due", defer_until="2001-01-01T00:00:00Z", dependencies=[{"depends_on_id": "Later", "type": "related"}]),
        issue("Merged", status="closed", updated_at="2025-02-01T00:00:00Z"),
        issue("Merged", updated_at="2025-01-01T00:00:00Z"),
    ]  # fmt: skip
    take({"export.txt": "".join(lines)})
    assert board(project) == [("Due",)]


def test_a_beads_issue_is_known_by_its_id_and_its_time_of_creation(project, take):
    take({"issues.jsonl": issue("bd-1", "Flaky test", created_at="2025-01-01T10:00:00Z")})
    again = issue("bd-2", "Flaky test", created_at="2025-03-01T10:00:00Z")
    rewritten = issue("bd-1", "Race in login", description="Found it.", created_at="2025-01-01T10:00:00Z")
    take({"issues.jsonl": again + rewritten})
    assert board(project) == [("Race in login",), ("Flaky test",)]


CRITERIA = (
    "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [x] #1 A header\n- [ ] #2 Quoted commas\n<!-- AC:END -->"
)


@pytest.mark.parametrize(
    "text",
    [
        task_file(
            "task-7", "Export as CSV", CRITERIA, assignee="@ann", labels="[a]", priority="", ordinal="null"
        ),
        f"---\ntitle: Export as CSV\n---\n{CRITERIA}",
        f"---\nstatus: todo\n---\n# Export as CSV\n{CRITERIA}",
    ],
    ids=["Backlog.md", "only a title", "title in a heading"],
)
def test_one_tasks_markdown_file_is_one_task(project, take, text):
    take({"export.md": text})
    assert board(project) == [("Export as CSV",)]
    assert "Criteria\n- [x] #1 A header\n- [ ] #2 Quoted commas\n\nImported" in project.task().text


def test_a_checklist_with_front_matter_is_still_a_checklist(project, take):
    take({"todo.md": "---\ntitle: To do\n---\n- [ ] One\n- [ ] Two\n"})
    assert board(project) == [("One",), ("Two",)]


def test_a_backlog_md_folder(project, take):
    files = {
        "tasks/a.md": task_file("BACK-10", "Ten", dependencies="[task-2]"),
        "tasks/b.md": task_file("BACK-4", "Parent", status="À faire"),
        "tasks/c.md": task_file("BACK-4.1", "Child", parent_task_id="task-004"),
        "tasks/d.md": task_file("BACK-5", "Finished", status="Fini"),
        "tasks/e.md": task_file("BACK-11", "Dragged to the top", ordinal=1000),
        "tasks/f.md": task_file("BACK-12", "High", priority="high"),
        "tasks/g.md": task_file("BACK-13", "Given up", status="Won't Do"),
        "tasks/notes.md": "- [ ] No task",
        "tasks/readme.md": "# Tasks",
        "completed/back-2 - Old.md": task_file("BACK-2", "Old", status="Fini"),
        "config.yml": 'project_name: a: b\nstatuses: ["À faire", "Fini"]\n',
    }
    assert take(files).err == "left out, with no task's front matter: notes.md\n5 added\n"
    assert board(project) == [("Dragged to the top",), ("High",), ("Child",), ("Parent", "Child"), ("Ten",)]


def test_tasks_in_a_subfolder_are_not_passed_over_in_silence(take):
    done = take({"tasks/a.md": task_file(1, "One"), "tasks/epics/b.md": task_file(2, "Two")})
    assert done.err == "subfolders are not read, so import each by itself: epics\n1 added\n"


def test_backlog_md_files_one_at_a_time(project, tmp_path):
    def take_one(id, *after, status=0):
        (path := tmp_path / "tasks" / f"{id}.md").parent.mkdir(exist_ok=True)
        path.write_text(task_file(id, f"T{id}", dependencies=list(after)))
        return project.cli("task", "import", path, status=status)

    take_one(1)
    assert take_one(2, 1).err == "1 added\n"
    assert project.cli("task", "import", tmp_path / "tasks").err == "0 added, 2 there already\n"
    assert "cycle" in take_one(1, 2, status=2).err
    assert board(project) == [("T1",), ("T2", "T1")]


def released(project, words):
    backlog.add(project.ws, words, key=f"checklist:{decisions.short_hash(project.ws, words, 1)}")


def test_what_the_first_release_imported_with_less_text_is_not_added_again(project, take):
    for words in ("sort the lines", "fix if a: b()", "#2 quoted commas"):
        released(project, words)
    typed = "- [ ] Sort the lines\nin either order\n  and fast\n- [ ] Fix\n\n      if a:\n          b()\n"
    assert take({"todo.md": typed}).err == "0 added, 2 there already\n"
    done = take({"task.md": task_file("task-7", "Export as CSV", CRITERIA)})
    assert done.out == "" and "imported before as a checklist" in done.err


def test_items_that_differ_only_in_an_unindented_line_are_two(take):
    take({"todo.md": "- [ ] Fix\n- [ ] Fix\nthe login\n"})
    assert (
        take({"todo.md": "- [ ] Fix\nthe logout\n- [ ] Fix\nthe login\n"}).err == "1 added, 1 there already\n"
    )


BAD = {
    "cut off": ({"tasks.json": '{"tasks": [\n{"id": 1,'}, ["tasks.json: line 2", "not valid JSON"]),
    "no title": ({"tasks.json": {"tasks": [{"id": 1}]}}, ["`title`", "tasks[0]"]),
    "empty title": ({"prd.json": {"userStories": [{"id": 1, "title": " "}]}}, ["1 has no title"]),
    "other JSON": ({"package.json": {"name": "x"}}, ["`userStories`"]),
    "too deep": ({"a.json": "[" * 100_000}, ["nested too deeply"]),
    "conflict": ({"issues.jsonl": issue("a") + "<<<<<<< HEAD\n"}, ["line 2", "merge conflict"]),
    "fence": ({"prd.json": "```json\n{}\n```"}, ["line 1", "Markdown fence"]),
    "comment": ({"prd.json": '{\n// Stories\n"userStories": []}'}, ["line 2", "the comment"]),
    "comma": ({"prd.json": '{"userStories": [],\n}'}, ["comma"]),
    "empty": ({"issues.jsonl": "\n"}, ["is empty"]),
    "bad issue": ({"issues.jsonl": issue("a") + issue("b", dependencies="a")}, ["line 2", "dependencies"]),
    "bad YAML": ({"tasks/a.md": task_file(1, "A"), "tasks/b.md": task_file(2, "CLI: b")}, ["b.md: line 3", "quote"]),
    "deep YAML": ({"a.md": task_file(1, "[" * 100_000)}, ["front matter is over the limit"]),
    "unclosed front matter": ({"a.md": f"---\nid: 1\ntitle: A\n\n{CRITERIA}"}, ["a.md", "not closed"]),
    "other folder": ({"tasks/a.md": "Words."}, ["no task files"]),
    "long item": ({"a.md": f"- [ ] One\n- [ ] Two\n{'x' * limits.TASK_TEXT}"}, ["`Two`", "limit"]),
    "large file": ({"issues.jsonl": issue("a") + " " * limits.BACKLOG}, ["larger than the limit"]),
}  # fmt: skip


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_refused_with_its_cause(project, take, case):
    files, words = BAD[case]
    refused(project, take(files, status=2), *words)


def test_a_tag_is_only_for_task_master(project, take):
    refused(project, take(as_ralph([item(1, "One")]), "--tag", "api", status=2), "leave out --tag")


def test_a_backlog_may_be_larger_than_a_config(take):
    closed = issue("Old", status="closed", notes="x" * limits.INPUT_FILE)
    assert take({"issues.jsonl": closed + issue("New")}).out == "t1\n"


def test_a_folder_has_a_limit(project, take, monkeypatch):
    monkeypatch.setattr(backlog_md, "MOST_FILES", 1)
    refused(project, take(as_backlog_md([item(1, "One"), item(2, "Two")]), status=2), "more than the limit")
