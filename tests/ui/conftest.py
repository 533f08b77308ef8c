import asyncio
import inspect
import time

import pytest
from ui.stage import Stage

from cockpit.ui import feed, tray


def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """Tests press keys faster than anyone reads. Those about that very thing set their own wait."""
    monkeypatch.setattr(tray, "SETTLE", 0)
    monkeypatch.setattr(feed, "TICK", 0.02)


@pytest.fixture
def stage(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        made = Stage(tmp_path / "notes")
        yield made
        made.close()
    time.tzset()
