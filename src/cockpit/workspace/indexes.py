"""Finds the package indexes that the operator or the trunk has configured. Their addresses may be private."""

import os
import re
from contextlib import suppress
from pathlib import Path

from cockpit.model.hosts import Host
from cockpit.rules.paths import matches
from cockpit.workspace.workspace import Workspace

VARIABLES = re.compile(
    r"PIP_(INDEX_URL|EXTRA_INDEX_URL|FIND_LINKS)|UV_(DEFAULT_INDEX|INDEX|INDEX_URL|EXTRA_INDEX_URL|FIND_LINKS)"
    r"|(?i:npm_config_registry)|(YARN|COREPACK)_(NPM_)?REGISTRY(_SERVER)?|GOPROXY|CARGO_REGISTRIES_\w+_INDEX"
)
_OPERATORS_FILES = (
    *(
        "/etc/pip.conf",
        "~/.pip/pip.conf",
        "~/.config/pip/pip.conf",
        "/etc/uv/uv.toml",
        "~/.config/uv/uv.toml",
    ),
    *("/etc/npmrc", "~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml", "~/.m2/settings.xml", "~/.gemrc"),
)
_TRUNKS_FILES = [
    *(
        "pip.conf",
        "uv.toml",
        "uv.lock",
        "pyproject.toml",
        "Pipfile",
        "requirements*.txt",
        "Gemfile",
        "pom.xml",
    ),
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "**/.cargo/config.toml", "*.gradle", "*.gradle.kts"),
]
_MOST_FILES = 100
_SETTING = re.compile(r"(?im)^(?![ \t]*[#;]).{0,200}?(index|registr|source|url|links|-[if] ).{0,200}$")
_URL = re.compile(r"https?://[^\s\"'<>,|]+")


def configured(ws: Workspace) -> list[Host]:
    tip = ws.tip()
    paths = [path for path in ws.git.entries(tip) if matches(_TRUNKS_FILES, path)]
    texts = [ws.git.text(tip, path) or "" for path in sorted(paths, key=len)[:_MOST_FILES]]
    for name in _OPERATORS_FILES:
        with suppress(OSError):
            texts.append(Path(name).expanduser().read_text("utf-8", errors="replace"))
    lines = [found[0] for text in texts for found in _SETTING.finditer(text)]
    lines += [value for name, value in os.environ.items() if VARIABLES.fullmatch(name)]
    lines += [str(ws.config.setup or "")]
    found = set()
    for url in {url for line in lines for url in _URL.findall(line)}:
        with suppress(ValueError):
            found.add(Host.read(url))
    return sorted(found, key=str)
