"""Finds the actions that apply where the operator is, and who does each."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Protocol

from textual import events

from cockpit.ui.actions import ACTIONS, Action


class Actor(Protocol):
    @property
    def scopes(self) -> tuple[str, ...]: ...


class Offer(NamedTuple):
    action: Action
    actor: Actor

    def _method(self, prefix: str) -> Callable[[], object] | None:
        name = self.action.name
        if name.startswith("show_"):  # one pair of methods serves every screen
            method = getattr(self.actor, f"{prefix}_show", None)
            return method and partial(method, name.removeprefix("show_"))
        return getattr(self.actor, f"{prefix}_{name}", None)

    def why_not(self) -> str:
        check = self._method("cannot")
        return str(check() or "") if check else ""

    @property
    def hint(self) -> str:
        """`hint_NAME` can fit the footer's word to the moment."""
        own = self._method("hint")
        return str(own()) if own else self.action.hint

    def do(self) -> object:
        method = self._method("do")
        assert method, f"{type(self.actor).__name__} has the scope of {self.action.name} but cannot do it"
        return method()


def offers(actors: Iterable[Actor]) -> list[Offer]:
    """In the table's order, which is also the order in which they claim a key."""
    owners = {scope: actor for actor in reversed(list(actors)) for scope in actor.scopes}
    return [Offer(action, owners[action.scope]) for action in ACTIONS if action.scope in owners]


def key_name(event: events.Key) -> str:
    """A character stands for itself."""
    plain = event.is_printable and event.character != " " and not event.key.startswith(("alt+", "ctrl+"))
    return (event.character or "") if plain else event.key
