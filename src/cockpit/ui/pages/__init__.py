"""The screens. Each is a module here with one `Page` in it, which is imported when it is first shown."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cockpit.ui.pages.page import Page

# In the header's order. `inbox` is the class `Inbox` in inbox.py.
TABS = [
    "overview",
    "inbox",
    "fires",
    "tasks",
    "matrix",
    "projects",
]


def make(name: str) -> "Page":
    page: Page = getattr(import_module(f"{__name__}.{name}"), name.title())()
    return page
