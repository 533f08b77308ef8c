"""Loads themes from TOML files: the built-in ones in `themes/`, and the user's own in their config folder."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from platformdirs import user_config_path
from rich.style import Style
from textual.theme import Theme

from cockpit.config.reading import from_toml, read_file
from cockpit.model.errors import BadInput
from cockpit.workspace.repository import user_state_dir

DEFAULT = "dark"
BUILT_IN = Path(__file__).with_name("themes")
Color = Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z", description='a colour such as "#7fb0ff"')]
_BACKGROUNDS = ("surface", "cursor", "added", "removed")


class Colors(Struct):
    background: Color
    surface: Color
    cursor: Color
    border: Color
    text: Color
    muted: Color
    accent: Color
    info: Color
    good: Color
    warn: Color
    bad: Color
    added: Color
    removed: Color


class ThemeFile(Struct):
    colors: Colors
    dark: bool = True


class ColorScheme:
    """A loaded theme. It turns roles such as "good bold" into a style."""

    def __init__(self, name: str, path: Path | None = None) -> None:
        path = path or available().get(name)
        if path is None:
            raise BadInput(f"there is no theme `{name}` any more; choose another")
        self.name, self.file = name, from_toml(read_file(path), ThemeFile, str(path))
        self._colors: dict[str, str] = msgspec.structs.asdict(self.file.colors)
        self._styles: dict[str, Style] = {}

    def style(self, roles: str) -> Style:
        if roles not in self._styles:
            color, background, words = "text", "background", roles.split()
            for word in words:
                if word in _BACKGROUNDS:
                    background = word
                elif word in self._colors:
                    color = word
            self._styles[roles] = Style(
                color=self._colors[color],
                bgcolor=self._colors[background],
                bold="bold" in words,
                reverse="reverse" in words,
            )
        return self._styles[roles]

    def for_textual(self) -> Theme:
        colors = self.file.colors
        return Theme(  # Textual applies a theme only when its name changes.
            name=f"cockpit-{abs(hash(tuple(self._colors.values())))}",
            primary=colors.accent,
            foreground=colors.text,
            background=colors.background,
            surface=colors.surface,
            dark=self.file.dark,
        )


def config_dir() -> Path:
    return user_config_path("cockpit")


def available() -> dict[str, Path]:
    folders = (BUILT_IN, config_dir() / "themes")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


def chosen() -> ColorScheme:
    try:
        name = (user_state_dir() / "theme").read_text("utf-8").strip()
    except (OSError, ValueError):
        name = DEFAULT
    return ColorScheme(name)


def default() -> ColorScheme:
    return ColorScheme(DEFAULT, BUILT_IN / f"{DEFAULT}.toml")


def remember(name: str) -> None:
    user_state_dir().mkdir(parents=True, exist_ok=True)
    (user_state_dir() / "theme").write_text(name, "utf-8", errors="replace")
