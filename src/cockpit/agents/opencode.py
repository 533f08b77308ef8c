"""opencode's quirks under ACP."""

import json
import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from cockpit.agents import account, logins
from cockpit.agents.abilities import Abilities
from cockpit.agents.account import Account, Route
from cockpit.agents.acp import Acp
from cockpit.agents.adapter import Launch, Message, http_shape, is_named, without
from cockpit.agents.home import Home, picked
from cockpit.agents.logins import SignIn
from cockpit.config.schema import Agent
from cockpit.model.events import Usage
from cockpit.model.redaction import map_strings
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
_INLINE = "OPENCODE_CONFIG_CONTENT"
# The providers that opencode knows with no settings: the variables that hold a key, and the URL.
_PROVIDERS = {
    "anthropic": (("ANTHROPIC_API_KEY",), "https://api.anthropic.com/v1"),
    "openai": (("OPENAI_API_KEY",), "https://api.openai.com/v1"),
    "google": (
        ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
        "https://generativelanguage.googleapis.com/v1beta",
    ),
    "openrouter": (("OPENROUTER_API_KEY",), "https://openrouter.ai/api/v1"),
    "opencode": (("OPENCODE_API_KEY",), "https://opencode.ai/zen/v1"),
}
_LOGIN_HOSTS = ("chatgpt.com", "auth.openai.com", "api.githubcopilot.com")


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
        caveats=("A denied call ends the other calls of its reply that still wait for permission.",),
        without_gateway=(
            "A request's usage is read from its database, and is known only once the next one has left.",
            "A request that is cut off, or stopped while a call runs, is never reported. "
            "If its reply had begun, it counts as much as the one before.",
        ),
    )
    ready = Agent(kind="acp", command=["opencode", "acp"])
    install = "install it (`npm install -g opencode-ai`)"
    log_in = "run `cockpit login`, which leaves your own login alone, or set your provider's key"
    sign_in = SignIn(["auth", "login"], ("XDG_DATA_HOME",), takes_turns=True)
    usual_variables = r"(ANTHROPIC|OPENAI|OPENROUTER|OPENCODE|GEMINI|GOOGLE_GENERATIVE_AI)_(API_KEY|BASE_URL)"
    joins_prompts = refusal_ends_turn = True

    @classmethod
    def find_account(cls, agent: Agent) -> Account:
        variables, login = without(cls.variables(agent), _INLINE), cls.login_folder(agent)
        known, providers = {**os.environ, **variables}, cls._operators_settings(agent).get("provider", {})
        routes = []
        for name in dict.fromkeys([*providers, *_PROVIDERS]):
            options = providers.get(name, {}).get("options", {})
            key_names, usual_url = _PROVIDERS.get(name, ((f"{name.upper()}_API_KEY",), None))
            keys = (*account.values(options, "apiKey"), *account.values(variables, *key_names))
            own_url = options.get("baseURL") or variables.get(f"{name.upper()}_BASE_URL")
            # If there is a login, a provider with no key here may get its key from that login. The gateway does not
            # have that key, so such a provider gets no route.
            if (url := own_url or usual_url) and (keys or (own_url and not login.exists())):
                routes.append(Route(name, url, keys, headers=options.get("headers", {})))
        payers = [account.key_payer(known, routes)] if routes else []
        if not login.exists():
            has_other_key = providers or is_named(agent, *agent.pass_env, *filter(_is_key, agent.env))
            return Account(
                payers[0] if payers else "its own settings" if has_other_key else "", variables, routes
            )
        urls = [url for _, url in _PROVIDERS.values()]
        urls += [url for one in providers.values() if (url := one.get("options", {}).get("baseURL"))]
        payer = " or, if the model is theirs, ".join([logins.PAYER, *payers])
        return Account(payer, variables, routes, account.hosts(*_LOGIN_HOSTS, *urls), login)

    @classmethod
    def _operators_settings(cls, agent: Agent) -> Message:
        """Returns the operator's settings for models and providers, with `{env:...}` and `{file:...}` filled in."""
        theirs, variables = cls.folder(agent, "XDG_CONFIG_HOME", ".config") / "opencode", cls.variables(agent)
        files = [theirs / name for name in ("opencode.json", "opencode.jsonc")]
        texts = [file.read_text("utf-8-sig", errors="replace") for file in files if file.is_file()]
        settings: Message = {}
        for text in texts:
            settings = _merged(settings, picked(_jsonc(text), *_KEPT))
        settings = _merged(settings, _jsonc(variables.get(_INLINE, "")))

        def filled(found: re.Match[str]) -> str:
            if found[1] == "env":
                return {**os.environ, **variables}.get(found[2], "")
            file = theirs / Path(found[2]).expanduser()
            return file.read_text("utf-8").strip() if file.is_file() else ""

        return dict(map_strings(lambda text: re.sub(r"\{(env|file):([^}]+)\}", filled, text), settings))

    def launch(self, home: Home) -> Launch:
        agent, self._home = self.brief.agent, home
        self._rows = 0
        self._usage: list[Usage] = []
        self._error: Message = {}
        if self.account.login:
            home.link_login(self.account.login, "opencode/auth.json")
        settings = self._operators_settings(agent)
        # Redact every provider's key, since some providers may not go through the gateway.
        for provider in settings.get("provider", {}).values():
            self.brief.redactor.learn(picked(provider.get("options", {}), "apiKey"))
        for route in self.account.routes:
            options = settings.setdefault("provider", {}).setdefault(route.name, {}).setdefault("options", {})
            options |= {"baseURL": self.gateway.url(route.name, route.url), "headers": {}}
            options |= {"apiKey": self.gateway.placeholders[route.keys[0]]} if route.keys else {}
        home.write(
            "config/opencode/opencode.json", self.gateway.without_keys(json.dumps(settings | _SETTINGS))
        )
        home.write("config/opencode/.gitignore", "")
        home.read_only.append(home.path / "config/opencode")  # Or opencode installs plugins in it.
        env = {
            "XDG_DATA_HOME": str(home.path),
            "XDG_CONFIG_HOME": str(home.path / "config"),
            "XDG_STATE_HOME": str(home.path / "state"),
            # Otherwise opencode would load what `setup` left in the scratch home.
            "OPENCODE_TEST_HOME": str(home.path),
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


class _Tokens(msgspec.Struct):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: dict[str, int] = {}


class _Reply(msgspec.Struct):
    tokens: _Tokens
    cost: float = 0
    error: Message | None = None


def _jsonc(text: str) -> Message:
    with suppress(ValueError):
        for _ in range(2):  # Twice, since a comment may stand between a trailing comma and its bracket.
            text = _COMMENT_OR_LAST_COMMA.sub(lambda found: found[1] or "", text)
        return msgspec.json.decode(text, type=Message)
    return {}


def _merged(base: Message, over: Message) -> Message:
    tables = [name for name in over if isinstance(over[name], dict) and isinstance(base.get(name), dict)]
    return base | over | {name: _merged(base[name], over[name]) for name in tables}


def _is_key(name: str) -> bool:
    return name.endswith(("_KEY", "_TOKEN"))
