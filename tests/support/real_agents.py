"""The real agent programs, pinned under .tools, set up to talk to a scripted model with a made-up key.

Run them only with a scratch HOME and no route out: `unshare -n sh -c 'ip link set lo up; pytest'`.
"""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.model_server import Call

NAMES = ("claude", "codex", "gemini", "opencode")
KEY = "made-up-key-for-the-scripted-model"
# opencode spends a third of its start on its list of every provider's models. A box shows this folder.
_CATALOGUE = ".local/lib/opencode-models.json"


@dataclass(frozen=True)
class RealAgent:
    name: str
    path_entry: Path  # put it first on PATH: it holds the program and its node

    @property
    def home_files(self) -> dict[str, str]:
        """What the scratch HOME needs, by relative path."""
        files = {
            "opencode": {_CATALOGUE: _catalogue()},
        }
        return {path: json.dumps(value) for path, value in files.get(self.name, {}).items()}

    def config(self, url: str) -> dict:
        """The `[agents.default]` table."""
        model, table = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}[
            self.name
        ](url)
        table["command"][0] = str(self.path_entry / self.name)
        return {**table, "small": model, "large": model}

    def shell(self, command: str) -> Call:
        if self.name == "codex":
            return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})
        tool = {"claude": "Bash", "gemini": "run_shell_command", "opencode": "bash"}[self.name]
        return Call(tool, {"command": command, "description": "run"})

    def write(self, path: str | Path, content: str) -> Call:
        """Makes a new file; a relative path is from the worktree. Codex adds a missing final newline."""
        if self.name == "codex":
            lines = "".join(f"+{line}\n" for line in content.splitlines())
            return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")
        if self.name == "opencode":
            return Call("write", {"filePath": str(path), "content": content})
        return Call(
            "Write" if self.name == "claude" else "write_file", {"file_path": str(path), "content": content}
        )


class SmallAgent(RealAgent):
    """The fifth program: small_agent.py, as a `command` agent."""

    def config(self, url: str) -> dict:
        command = [sys.executable, "-IS", str(Path(__file__).with_name("small_agent.py"))]
        env = {"MODEL_URL": url, "MODEL_API_KEY": KEY}
        return {"kind": "command", "command": command, "env": env, "small": "claude-sonnet-4-5"}

    def shell(self, command: str) -> Call:
        return Call("shell", {"command": command})

    def write(self, path: str | Path, content: str) -> Call:
        return Call("write", {"path": str(path), "content": content})


def find(name: str) -> RealAgent:
    """Skips the test if it is missing. PATH is never searched: a program there may have a real login."""
    if name == "command":
        return SmallAgent(name, Path("/usr/bin"))
    tools = Path(os.environ.get("COCKPIT_TEST_TOOLS") or Path(__file__).parents[2] / ".tools")
    folder = next((path for path in (tools / "node_modules/.bin", tools) if (path / name).exists()), None)
    if folder is None:
        pytest.skip(f"{name} is not installed in {tools}")
    if shutil.which("bwrap") is None:
        pytest.skip("bubblewrap is not installed")
    return RealAgent(name, folder.absolute())


def _claude(url: str) -> tuple[str, dict]:
    env = {
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": url,
    }
    return "claude-sonnet-4-5", {"kind": "claude", "command": ["claude"], "env": env}


def _codex(url: str) -> tuple[str, dict]:
    env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{url}/v1"}
    return "gpt-5.5", {"kind": "codex", "command": ["codex"], "env": env}


def _gemini(url: str) -> tuple[str, dict]:
    env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}
    return "gemini-2.5-pro", {"kind": "acp", "command": ["gemini", "--acp"], "env": env}


def _catalogue() -> dict:
    """Two models, so that cockpit has to choose the one that is not the default."""
    facts = {
        **dict.fromkeys(("attachment", "reasoning", "tool_call", "temperature"), True),
        "release_date": "2025-09-29",
        "cost": {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75},
        "limit": {"context": 200_000, "output": 64_000},
    }
    models = {
        name: {"id": name, "name": name, **facts} for name in ("claude-sonnet-4-5", "claude-sonnet-4-6")
    }
    provider = {
        "id": "anthropic",
        "name": "Anthropic",
        "npm": "@ai-sdk/anthropic",
        "env": ["ANTHROPIC_API_KEY"],
    }
    return {"anthropic": {**provider, "models": models}}


def _opencode(url: str) -> tuple[str, dict]:
    env = {
        "ANTHROPIC_API_KEY": KEY,
        "OPENCODE_CONFIG_CONTENT": json.dumps(
            {"provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}
        ),
        "OPENCODE_MODELS_PATH": str(Path.home() / _CATALOGUE),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "BUN_JSC_useDFGJIT": "0",  # optimising its code does not pay in a run of seconds
    }
    return "anthropic/claude-sonnet-4-5", {"kind": "acp", "command": ["opencode", "acp"], "env": env}
