"""The screen learns of changes from its one file watcher, and not from a timer."""

import pytest
from ui.driver import opened

from cockpit.ledger import locks
from cockpit.model.events import Output
from cockpit.ui import feed, projects_feed
from cockpit.ui import watcher as watcher_module
from cockpit.workspace import watch
from support.project import OPERATOR

NEVER = 3600


@pytest.fixture(autouse=True)
def no_timers(brisk, monkeypatch):
    for name in ("BUSY", "QUIET", "LOCK_CHECK"):
        monkeypatch.setattr(feed, name, NEVER)
    monkeypatch.setattr(projects_feed, "RECHECK", NEVER)
    monkeypatch.setattr(watch, "SLOW", NEVER)


async def test_a_new_task_and_a_committed_config_appear(stage):
    async with opened(stage) as ui:
        stage.task("Added from outside")
        await ui.sees("Added from outside", "/$10")
        config = stage.root / "cockpit.toml"
        config.write_text(config.read_text().replace("daily_cost = 10.0", "daily_cost = 77.0"))
        stage.ws.git(*OPERATOR, "commit", "-qam", "Raise the ceiling")
        await ui.sees("/$77")


async def test_one_watcher_serves_a_log_and_the_projects_and_is_fast_only_for_the_log(
    stage, hub, monkeypatch
):
    made, make = [], watcher_module.Watch
    monkeypatch.setattr(watcher_module, "Watch", lambda *paths, **how: made.append(1) or make(*paths, **how))
    (shop,) = hub("shop")
    fire = stage.fire(running=True)
    async with opened(stage) as ui:
        for text in ("a first line", "a second line"):
            stage.log(fire, Output(text=text))
            await ui.sees(text)
        assert ui.app.watcher._is_live()
        await ui.press("6")
        await ui.sees("2 projects")
        shop.ask("From the shop")
        await ui.sees("shop: From the shop")
        assert not ui.app.watcher._is_live()
    assert len(made) == 1


async def test_the_end_of_the_supervisor_shows_though_no_file_changes(stage, monkeypatch):
    monkeypatch.setattr(feed, "LOCK_CHECK", 0.05)
    monkeypatch.setattr(watcher_module.Watcher, "start", lambda self, app: None)
    async with opened(stage) as ui:
        with locks.hold(stage.ws.lock("supervisor")):
            await ui.sees("● watching")
        await ui.sees("○ loops off")
