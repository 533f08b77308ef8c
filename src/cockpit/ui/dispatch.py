"""Finds the actions that apply to the current page and pane, and the object that performs each."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Protocol

from textual import events

from cockpit.ui.actions import ACTIONS, Action


class Actor(Protocol):
    @property
    def scopes(self) -> tuple[str, ...]: ...


class BoundAction(NamedTuple):
    action: Action
    actor: Actor

    def _method(self, prefix: str) -> Callable[[], object] | None:
        name = self.action.name
        if name.startswith("show_"):  # All `show_PAGE` actions share `do_show` and `cannot_show`.
            method = getattr(self.actor, f"{prefix}_show", None)
            return method and partial(method, name.removeprefix("show_"))
        return getattr(self.actor, f"{prefix}_{name}", None)

    def why_not(self) -> str:
        check = self._method("cannot")
        return str(check() or "") if check else ""

    @property
    def hint(self) -> str:
        own = self._method("hint")
        return str(own()) if own else self.action.hint

    def do(self) -> object:
        method = self._method("do")
        assert method, f"{type(self.actor).__name__} has the scope of {self.action.name} but cannot do it"
        return method()


def bind(actors: Iterable[Actor]) -> list[BoundAction]:
    """Returns the actors' actions in the order of `ACTIONS`. If two actions share a key, the earlier one gets it."""
    owners = {scope: actor for actor in reversed(list(actors)) for scope in actor.scopes}
    return [BoundAction(action, owners[action.scope]) for action in ACTIONS if action.scope in owners]


def key_name(event: events.Key) -> str:
    """Returns the character for a printable key, and otherwise Textual's name, such as "ctrl+p"."""
    plain = event.is_printable and event.character != " " and not event.key.startswith(("alt+", "ctrl+"))
    return (event.character or "") if plain else event.key
