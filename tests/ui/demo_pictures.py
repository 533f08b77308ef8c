"""Runs the real demo and holds it still at fixed points of its story, so that each picture is the same every time."""

import re
import tomllib
from contextlib import suppress

import tomli_w
from msgspec.structs import replace

from cockpit.demo import sample, story
from cockpit.ledger import locks
from cockpit.operator.views.load import Load, Loads
from cockpit.ui.drawing import lines, visual
from cockpit.workspace.workspace import Workspace
from support.project import OPERATOR, wait_for

NOW = 1_773_500_400.0  # 14 March 2026, 15:00 UTC
# What differs from run to run: hashes, which depend on the folder, and how long things took.
_VARYING = {
    r"\b[0-9a-f]{7,64}\b": lambda found: ("7c3e91ab04d5" * 6)[: len(found[0])],
    r"\b\d[\d.e-]*m?s\b": "1s",
    r"scrolled to \d+%": "scrolled to 85%",
}


class _Enough(Exception):
    pass


def mask_what_varies(patch):
    clean = lines.clean

    def masked(text):
        for pattern, fixed in _VARYING.items():
            text = re.sub(pattern, fixed, text)
        return clean(text)

    patch.setattr(lines, "clean", masked)
    patch.setattr(visual, "clean", masked)
    patch.setattr(Loads, "measure", lambda loads, fires: {fire.id: Load(0.12, 48e6) for fire in fires})


def play(folder, look, last="shipped"):
    """Calls `look` with the workspace and the name of each point, up to the point `last`."""
    sample.create(folder / "notes").close()
    ws, gates = Workspace(folder / "notes", lambda: NOW), folder / "gates"
    _hold_builders(ws, gates)
    for table in (ws.ledger.tasks, ws.ledger.moves):
        for record in table.where():
            table.save(replace(record, at=NOW - 600))

    def pause(point):
        if point != "building":
            look(ws, point)
        else:
            try:
                wait_for(
                    lambda: [fire.spent.turns for fire in ws.ledger.fires.running()] == [2] * story.AT_ONCE
                )
                wait_for(lambda: all(fire.spent.tokens == 9200 for fire in ws.ledger.fires.running()))
                look(ws, point)
            finally:
                _let_go(ws, gates)
        if point == last:
            raise _Enough

    with suppress(_Enough), locks.hold(ws.lock("supervisor")):
        story.tell(ws, lambda text: None, pause)
    ws.close()


def _hold_builders(ws, gates):
    """Each builder waits, with its work done, for a file named like its task's test. Its result appears only then."""
    config = tomllib.loads((path := ws.root / "cockpit.toml").read_text())
    is_open = f"for test in tests/test_*; do [ -e {gates}/${{test#tests/}} ] && exit; done"
    held = f'(while [ "$COCKPIT_ROLE" = builder ]; do {is_open}; sleep 0.05; done)'
    wait = f'COCKPIT_RESULT="$COCKPIT_RESULT.held" "$@" || exit; {held}; mv "$COCKPIT_RESULT.held" "$COCKPIT_RESULT"'
    config["agents"]["default"]["command"][:0] = ["sh", "-c", wait, "sh"]
    config["box"]["read"].append(str(gates))
    gates.mkdir()
    path.write_text(tomli_w.dumps(config))
    ws.git(*OPERATOR, "commit", "-qa", "--amend", "--no-edit")
    ws.reload()


def _let_go(ws, gates):
    for task, name in (("t1", "export"), ("t2", "remove"), ("t3", "search")):
        (gates / f"test_{name}.py").touch()
        wait_for(lambda task=task: task not in [fire.task for fire in ws.ledger.fires.running()])
