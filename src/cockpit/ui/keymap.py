"""Which keys do what: the defaults from `actions.py`, overridden by the user's `keys.toml`."""

from collections.abc import Mapping
from pathlib import Path

from textual.binding import Binding
from textual.keys import Keys

from cockpit.config.reading import from_toml, nearest, read_file
from cockpit.model.errors import BadInput
from cockpit.ui.actions import ACTIONS, SCOPES

_SHORT = {"escape": "esc", "pagedown": "pgdn", "pageup": "pgup"}
_EVERYWHERE = ("moving", "panes", "anywhere")


class Keymap:
    def __init__(self, own: Mapping[str, list[str]] | None = None) -> None:
        """`own` maps action names to the user's keys. A default key that clashes with one of those is unbound."""
        own, scopes = own or {}, {action.name: action.scope for action in ACTIONS}
        self.keys: dict[str, list[str]] = {}
        for action in ACTIONS:
            rivals = (name for name in own if _share_a_place(scopes[name], action.scope))
            taken = {key for name in rivals for key in own[name]}
            self.keys[action.name] = own.get(action.name, [k for k in action.keys.split() if k not in taken])

    def label(self, name: str) -> str:
        """Returns the key to name in a hint, or how to find the action in the palette if it has no key."""
        keys = self.keys[name]
        return _SHORT.get(keys[0], keys[0]) if keys else f":{name.replace('_', ' ')}"

    def labels(self, name: str) -> str:
        return " ".join(_SHORT.get(key, key) for key in self.keys[name])

    def binding(self, name: str, action: str) -> list[Binding]:
        """Binds the keys of the action called `name` to Textual's `action`."""
        return [in_order(key, action) for key in self.keys[name]]


def in_order(key: str, action: str) -> Binding:
    """Textual runs a priority binding before it reads the next key, so keys that are typed ahead keep their order."""
    return Binding("comma" if key == "," else key, action, priority=True)


def _share_a_place(one: str, other: str) -> bool:
    return SCOPES[one] == SCOPES[other] or one in _EVERYWHERE or other in _EVERYWHERE


def load(path: Path) -> Keymap:
    if not path.exists():
        return Keymap()
    given = from_toml(read_file(path), dict[str, str | list[str]], str(path))
    own = {name: keys.split() if isinstance(keys, str) else keys for name, keys in given.items()}
    scopes, named = {action.name: action.scope for action in ACTIONS}, [key.value for key in Keys]
    for name, keys in own.items():
        if name not in scopes:
            raise BadInput(f"{path}: unknown action `{name}`; did you mean `{nearest(name, list(scopes))}`?")
        for key in keys:
            if len(key) != 1 and key not in named and len(key.removeprefix("alt+")) != 1:
                raise BadInput(f"{path}: `{key}` is no key; did you mean `{nearest(key, named)}`?")
            for other in own.keys() & scopes.keys() - {name}:
                if key in own[other] and _share_a_place(scopes[name], scopes[other]):
                    raise BadInput(f"{path}: `{key}` is given to both `{name}` and `{other}`; change one")
    return Keymap(own)
