import asyncio
import inspect
import time

import pytest
from ui.stage import Stage

from cockpit.hub import membership
from cockpit.ui import base_app, feed, projects_feed
from cockpit.ui.pages import inbox_cursor


def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """Tests press keys faster than anyone reads. Those about that very thing set their own wait."""
    monkeypatch.setattr(inbox_cursor, "SETTLE", 0)
    monkeypatch.setattr(feed, "PAUSE", 0.02)
    monkeypatch.setattr(feed, "LOCK_CHECK", 0.1)
    monkeypatch.setattr(projects_feed, "RECHECK", 0.4)
    monkeypatch.setattr(base_app, "READING_SPEED", 1e-6)  # a message stays, however slow the machine is


@pytest.fixture
def stage(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        made = Stage(tmp_path / "notes")
        yield made
        made.close()
    time.tzset()


@pytest.fixture
def hub(stage, tmp_path):
    """Makes `stage` the hub of new projects with the given names."""
    made = []

    def add(*names):
        made.extend(Stage(tmp_path / name) for name in names)
        for one in made:
            membership.record_hub(one.ws, stage.ws)
        membership.record_members(stage.ws, [membership.as_member(one.ws) for one in made])
        return made

    yield add
    for one in made:
        one.close()
