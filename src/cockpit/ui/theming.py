"""Loads themes from TOML files: the built-in ones in `themes/`, and the user's own in their config folder."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from platformdirs import user_config_path
from textual.theme import BUILTIN_THEMES, Theme

from cockpit.config.reading import from_toml, read_file
from cockpit.model.errors import BadInput
from cockpit.workspace.repository import user_state_dir

DEFAULT = "dark"
BUILT_IN = Path(__file__).with_name("themes")
Color = Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z", description='a colour such as "#7fb0ff"')]
# The variable of Textual's that stands for each colour of a theme file.
INKS = {
    "border": "border-blurred",
    "muted": "foreground-muted",
    "accent": "text-primary",
    "info": "text-secondary",
    "good": "text-success",
    "warn": "text-warning",
    "bad": "text-error",
}
GROUNDS = {"added": "success-muted", "removed": "error-muted", "cursor": "primary-muted"}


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


def load(name: str, path: Path | None = None) -> Theme:
    """Returns the theme from the file of that name or, if there is none, Textual's own."""
    path = path or _files().get(name)
    if path is None:
        if name not in BUILTIN_THEMES:
            raise BadInput(f"there is no theme `{name}` any more; choose another")
        return BUILTIN_THEMES[name]
    file = from_toml(read_file(path), ThemeFile, str(path))
    colors = file.colors
    return Theme(
        name=name,
        primary=colors.accent,
        secondary=colors.info,
        success=colors.good,
        warning=colors.warn,
        error=colors.bad,
        foreground=colors.text,
        background=colors.background,
        surface=colors.surface,
        panel=colors.surface,
        dark=file.dark,
        variables={variable: getattr(colors, role) for role, variable in (INKS | GROUNDS).items()},
    )


def config_dir() -> Path:
    return user_config_path("cockpit")


def _files() -> dict[str, Path]:
    folders = (BUILT_IN, config_dir() / "themes")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


def available() -> list[str]:
    # The ANSI themes leave out the shades that a diff needs.
    return list(dict.fromkeys([*_files(), *(name for name in BUILTIN_THEMES if "ansi" not in name)]))


def chosen() -> Theme:
    try:
        name = (user_state_dir() / "theme").read_text("utf-8").strip()
    except (OSError, ValueError):
        name = DEFAULT
    return load(name)


def default() -> Theme:
    return load(DEFAULT, BUILT_IN / f"{DEFAULT}.toml")


def remember(name: str) -> None:
    user_state_dir().mkdir(parents=True, exist_ok=True)
    (user_state_dir() / "theme").write_text(name, "utf-8", errors="replace")
