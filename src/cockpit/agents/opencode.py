"""opencode's quirks under ACP."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from cockpit.agents.adapter import Message, http_shape
from cockpit.agents.opencode_launch import DATABASE, OpencodeLaunch
from cockpit.model.events import Usage
from cockpit.model.spend import Shape

_REPLIES = """
    SELECT data FROM message
    WHERE json_extract(data, '$.role') = 'assistant' AND json_extract(data, '$.time.completed')
    ORDER BY json_extract(data, '$.time.completed'), id LIMIT -1 OFFSET ?
"""


class Opencode(OpencodeLaunch):
    joins_prompts = refusal_ends_turn = True

    def begin(self) -> None:
        super().begin()
        self._rows = 0
        self._usage: list[Usage] = []
        self._error: Message = {}

    def asked(self, method: str, params: Message) -> Message | None:
        # opencode asks cockpit to write a file that it has already written, though cockpit never offered to.
        return {} if method == "fs/write_text_file" else super().asked(method, params)

    def after_exit(self) -> None:
        super().after_exit()
        if self._usage:
            self.overseer.charge_unreported_reply()

    def recorded(self) -> list[Usage]:
        """Reads each request's usage and error from opencode's database: ACP reports cost late, and no HTTP status."""
        with suppress(ValueError, RecursionError):
            for data in self.brief.box.there(_replies, self.state / DATABASE, self._rows):
                self._rows += 1
                self._record(msgspec.json.decode(data, type=_Reply))
        return self._usage

    def diagnose(self, error: Message) -> Shape:
        if shape := http_shape(self.gateway.failed_with):
            return shape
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


def _replies(path: Path, after: int) -> list[str]:
    # SQLite needs the real file, so this read does not use `Box`, and must itself refuse a link or a pipe.
    if path.is_symlink() or not path.is_file():
        return []
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0.1)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            database.set_progress_handler(lambda: True, 10_000_000)  # Aborts a query rigged to run long.
            return [data for (data,) in database.execute(_REPLIES, [after])]
    except sqlite3.Error:
        return []


class _Tokens(msgspec.Struct):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: dict[str, int] = {}


class _Reply(msgspec.Struct):
    tokens: _Tokens
    cost: float = 0
    error: Message | None = None
