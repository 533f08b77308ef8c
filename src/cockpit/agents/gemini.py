"""Gemini CLI's quirks under ACP."""

import json
from collections import Counter
from contextlib import suppress

import msgspec

from cockpit.agents.abilities import Abilities
from cockpit.agents.acp import Acp
from cockpit.agents.adapter import Launch
from cockpit.agents.home import Home, picked, read_json
from cockpit.config.schema import Agent
from cockpit.model import limits
from cockpit.model.events import Usage

_SETTINGS = {
    "general": {"maxAttempts": 2, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "advanced": {"ignoreLocalEnv": True},
    "experimental": {"enableAgents": False},
    "skills": {"enabled": False},
    "hooksConfig": {"enabled": False},
    "tools": {
        "shell": {"enableInteractiveShell": False},
        "exclude": ["google_web_search", "web_fetch", "ask_user", "enter_plan_mode", "invoke_agent"],
    },
}
_LOGINS = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")


class Gemini(Acp):
    abilities = Abilities(
        title="Gemini CLI",
        turns="before",
        tokens="after",
        money="after",
        side_effects="before",
        cost="estimated",
        nudge="restart",
        denies=True,
        names_failures=True,
        hides_key=True,
        ignores_repository=True,
        caveats=(
            "It runs what it takes to be read-only without asking, and is not told why a call is denied.",
            "It reports neither exit codes nor what a read returned, so thrash shows later.",
            "A nudge can cost it a turn and the result of its last call.",
            "A request that is cut off is never reported, so it is not counted.",
        ),
    )
    ready = Agent(kind="acp", command=["gemini", "--acp"])
    install = "install it (`npm install -g @google/gemini-cli`)"
    log_in = "run `gemini` and sign in, or set GEMINI_API_KEY"
    usual_variables = (
        r"GEMINI_API_KEY|GOOGLE_(API_KEY|(GEMINI|VERTEX)_BASE_URL|GENAI_USE_\w+|CLOUD_(PROJECT|LOCATION))"
    )
    models = {"small": "flash", "large": "pro"}
    usage_ends_reply = session_needs_login = True

    @classmethod
    def _auth(cls, agent: Agent) -> str:
        settings = read_json(cls.folder(agent, "GEMINI_CLI_HOME", "") / ".gemini" / "settings.json")
        match settings:
            case {"security": {"auth": {"selectedType": str(chosen)}}} if "GEMINI_API_KEY" not in agent.env:
                return chosen
        return "vertex-ai" if cls.variables(agent).get("GOOGLE_GENAI_USE_VERTEXAI") else "gemini-api-key"

    def launch(self, home: Home) -> Launch:
        brief, self._home = self.brief, home
        self._read_up_to: Counter[str] = Counter()
        self._replies: dict[str, Usage] = {}
        theirs = self.folder(brief.agent, "GEMINI_CLI_HOME", "") / ".gemini"
        for name in _LOGINS:
            home.share_login(f".gemini/{name}", theirs / name)
        settings = {
            **picked(read_json(theirs / "settings.json"), "privacy"),
            **_SETTINGS,
            # Gemini's own loop detector would end a run as if it were out of turns, and without a nudge first.
            "model": {"maxSessionTurns": brief.caps.turns, "disableLoopDetection": True},
            "security": {
                "auth": {"selectedType": self._auth(brief.agent)},
                "environmentVariableRedaction": {
                    "enabled": True,
                    "blocked": self.secret_names(),
                    # Without this list, Gemini would take git's GIT_CONFIG_KEY_0 for a secret.
                    "allowed": sorted(brief.policy.env.keys() - set(self.secret_names())),
                },
            },
        }
        home.write(".gemini/settings.json", json.dumps(settings))
        arguments = [] if {"--acp", "--experimental-acp"} & set(brief.agent.command) else ["--acp"]
        arguments += ["--include-directories", str(brief.tmp), "--include-directories", str(brief.inputs)]
        named = {"-m", "--model"} & set(brief.agent.command)
        arguments += ["--model", brief.model] if brief.model and not named else []
        env = {"GEMINI_CLI_HOME": str(home.path), "GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"}
        return Launch(arguments, env)

    def recorded(self) -> list[Usage]:
        """Reads the usage from Gemini's transcript, since ACP does not tell cached input tokens from new ones."""
        for name in self.brief.box.find(self._home.path, ".gemini/tmp/*/chats/*.jsonl"):
            with self.brief.box.open(self._home.path, name) as file:
                if file is None:
                    continue
                file.seek(self._read_up_to[name])
                lines, newline, _ = file.read(limits.EVENT_LINE).rpartition(b"\n")
            self._read_up_to[name] += len(lines + newline)
            for line in lines.split(b"\n"):
                with suppress(ValueError, RecursionError):
                    reply = msgspec.json.decode(line, type=_Reply)
                    self._replies.setdefault(reply.id, reply.usage())
        # If the transcript lacks a request, charge the context size that ACP reported for it as input tokens.
        unrecorded = self.context_sizes[len(self._replies) : None if self.over else -1]
        return [*self._replies.values(), *(Usage(input_tokens=size) for size in unrecorded)]


class _Reply(msgspec.Struct):
    id: str
    tokens: dict[str, int]
    model: str | None = None

    def usage(self) -> Usage:
        cached, count = self.tokens.get("cached", 0), self.tokens.get
        return Usage(
            input_tokens=count("input", 0) + count("tool", 0) - cached,
            output_tokens=count("output", 0) + count("thoughts", 0),
            cache_read_tokens=cached,
            model=self.model,
        )
