"""Imported by a conftest, this keeps midnight and the early jobs' hours away from its tests."""

import time

import pytest


@pytest.fixture(autouse=True)
def midday(scratch_home, monkeypatch):
    """A time zone in which it is noon now, for this process and those that it starts."""
    monkeypatch.setenv("TZ", f"MID{time.gmtime().tm_hour - 12:+}")
    time.tzset()
    yield
    monkeypatch.delenv("TZ")
    time.tzset()
