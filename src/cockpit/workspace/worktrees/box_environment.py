"""The environment variables that every box starts with."""

import os
import re
import sys
from pathlib import Path

from cockpit.box import toolchains
from cockpit.box.network import upstream
from cockpit.config.schema import Config
from cockpit.workspace import indexes

_PASSED = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|SHELL|PYENV_VERSION|RUSTUP_\w+|ASDF_\w+|MISE_(ENV|\w+_VERSION)"
    r"|GO(FLAGS|PRIVATE|NOPROXY|NOSUMDB|SUMDB)|PIP_TRUSTED_HOST|UV_(NATIVE_TLS|INDEX_STRATEGY|INSECURE_HOST)|"
    + "|".join([indexes.VARIABLES.pattern, *toolchains.VARIABLES, *upstream.CERTIFICATES])
)
_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")


def variables(config: Config, home: Path, worktree: Path, cache: Path, temp: Path) -> dict[str, str]:
    """Returns the variables for a box that sees its folders at these paths."""
    temp = Path("/tmp") if config.box.enabled and sys.platform == "linux" else temp
    return {
        # An index keeps its address but loses its password. With no address, pip would ask the public index.
        **{name: _PASSWORD.sub("", value) for name, value in os.environ.items() if _PASSED.fullmatch(name)},
        "HOME": str(home),
        "TERM": "dumb",
        "NO_COLOR": "1",
        "TMPDIR": str(temp),
        "TMPPREFIX": str(temp / "zsh"),
        "XDG_CACHE_HOME": str(cache),
        "npm_config_cache": str(cache / "npm"),
        "npm_config_update_notifier": "false",
        "CARGO_HOME": str(cache / "cargo"),
        "GOMODCACHE": str(cache / "go"),
        "GOCACHE": str(cache / "go-build"),
        "UV_LINK_MODE": "copy",
        "MISE_TRUSTED_CONFIG_PATHS": str(worktree),
        "PYTHONDONTWRITEBYTECODE": "1",
        **{name: os.environ[name] for name in config.box.pass_env if name in os.environ},
    }


def withheld_passwords(config: Config) -> list[str]:
    """Returns the names of the variables that boxes get without the password in their URL."""
    passed = [name for name in os.environ if _PASSED.fullmatch(name) and name not in config.box.pass_env]
    return sorted(name for name in passed if _PASSWORD.search(os.environ[name]))
