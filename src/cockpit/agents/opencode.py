"""opencode's quirks under ACP."""

import json
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from cockpit.agents.abilities import Abilities
from cockpit.agents.acp import Acp
from cockpit.agents.adapter import Launch, Message, http_shape
from cockpit.agents.home import Home, picked
from cockpit.config.schema import Agent
from cockpit.model.events import Usage
from cockpit.model.spend import Shape

_SETTINGS = {
    "autoupdate": False,
    "share": "disabled",
    "snapshot": False,
    "lsp": False,
    "formatter": False,
    "agent": {"title": {"disable": True}},
}
# By default opencode never asks for permission. Only these tools may still run unasked, as the box confines them.
_ALLOWED = ("read", "glob", "grep", "list", "todowrite", "external_directory", "doom_loop")
_DENIED = ("task", "question", "skill")
_PERMISSIONS = {"*": "ask", **dict.fromkeys(_ALLOWED, "allow"), **dict.fromkeys(_DENIED, "deny")}
_DATABASE = "sessions.db"
_REPLIES = """
    SELECT data FROM message
    WHERE json_extract(data, '$.role') = 'assistant' AND json_extract(data, '$.time.completed')
    ORDER BY json_extract(data, '$.time.completed'), id LIMIT -1 OFFSET ?
"""
_COMMENT_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[]}])', re.DOTALL)
_KEPT = ("model", "provider", "enabled_providers", "disabled_providers")


class Opencode(Acp):
    abilities = Abilities(
        title="opencode",
        turns="after",
        tokens="after",
        money="after",
        side_effects="before",
        cost="reported",
        nudge="soon",
        denies=True,
        names_failures=True,
        ignores_repository=True,
        caveats=(
            "A request's usage is known only once the next one has left.",
            "A denied call ends the other calls of its reply that still wait for permission.",
            "A request that is cut off, or stopped while a call runs, is never reported. "
            "If its reply had begun, it counts as much as the one before.",
        ),
    )
    ready = Agent(kind="acp", command=["opencode", "acp"])
    install = "install it (`npm install -g opencode-ai`)"
    log_in = "run `opencode auth login`, or set your provider's key"
    usual_variables = r"(ANTHROPIC|OPENAI|OPENROUTER|OPENCODE|GEMINI|GOOGLE_GENERATIVE_AI)_(API_KEY|BASE_URL)"
    joins_prompts = refusal_ends_turn = True

    def launch(self, home: Home) -> Launch:
        agent, self._home = self.brief.agent, home
        self._rows = 0
        self._usage: list[Usage] = []
        self._error: Message = {}
        login = self.folder(agent, "XDG_DATA_HOME", ".local/share") / "opencode" / "auth.json"
        home.share_login("opencode/auth.json", login)
        theirs = self.folder(agent, "XDG_CONFIG_HOME", ".config") / "opencode"
        settings = picked(_jsonc(theirs / "opencode.json") | _jsonc(theirs / "opencode.jsonc"), *_KEPT)
        home.learn(settings)
        home.write("config/opencode/opencode.json", json.dumps(settings | _SETTINGS))
        home.write("config/opencode/.gitignore", "")
        home.read_only.append(home.path / "config/opencode")  # Or opencode installs plugins in it.
        env = {
            "XDG_DATA_HOME": str(home.path),
            "XDG_CONFIG_HOME": str(home.path / "config"),
            "XDG_STATE_HOME": str(home.path / "state"),
            "OPENCODE_DB": str(home.path / _DATABASE),
            "OPENCODE_PERMISSION": json.dumps(_PERMISSIONS),
            **dict.fromkeys(("OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"), "1"),
            **dict.fromkeys(("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_EXTERNAL_SKILLS"), "1"),
        }
        return Launch([] if "acp" in agent.command else ["acp"], env)

    def asked(self, method: str, params: Message) -> Message | None:
        # opencode asks cockpit to write a file that it has already written, though cockpit never offered to.
        return {} if method == "fs/write_text_file" else super().asked(method, params)

    def after_exit(self) -> None:
        super().after_exit()
        if self._usage:
            self.overseer.charge_unreported_reply()

    def recorded(self) -> list[Usage]:
        """Reads each request's usage and error from opencode's database: ACP reports cost late, and no HTTP status."""
        path = self._home.path / _DATABASE
        # SQLite needs the real file, so this read does not use `Box`, and must itself refuse a link or a pipe.
        if path.is_symlink() or not path.is_file():
            return self._usage
        with (
            suppress(sqlite3.Error, ValueError, RecursionError),
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0.1)) as database,
        ):
            database.execute("PRAGMA trusted_schema = OFF")
            database.set_progress_handler(lambda: True, 10_000_000)  # Aborts a query rigged to run long.
            for (data,) in database.execute(_REPLIES, [self._rows]).fetchall():
                self._rows += 1
                self._record(msgspec.json.decode(data, type=_Reply))
        return self._usage

    def diagnose(self, error: Message) -> Shape:
        self.recorded()
        match self._error:
            case {"name": "ContextOverflowError"}:
                return "context"
            case {"data": {"statusCode": status}} if shape := http_shape(status):
                return shape
            case {"data": {"isRetryable": True}}:
                return "transient"
        return super().diagnose(error)

    def _record(self, reply: "_Reply") -> None:
        self._error, tokens = reply.error or {}, reply.tokens
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output + tokens.reasoning,
            cache_read_tokens=tokens.cache.get("read", 0),
            cache_write_tokens=tokens.cache.get("write", 0),
            cost=reply.cost,
        )
        if usage.input_tokens or usage.output_tokens:
            self._usage.append(usage)


class _Tokens(msgspec.Struct):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: dict[str, int] = {}


class _Reply(msgspec.Struct):
    tokens: _Tokens
    cost: float = 0
    error: Message | None = None


def _jsonc(path: Path) -> Message:
    with suppress(OSError, ValueError):
        text = path.read_text("utf-8")
        for _ in range(2):  # Twice, since a comment may stand between a trailing comma and its bracket.
            text = _COMMENT_OR_LAST_COMMA.sub(lambda found: found[1] or "", text)
        return msgspec.json.decode(text, type=Message)
    return {}
