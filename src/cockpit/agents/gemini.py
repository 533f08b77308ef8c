"""Gemini CLI's quirks under ACP."""

import json
import re
from itertools import pairwise

from cockpit.agents import account, logins
from cockpit.agents.abilities import Abilities
from cockpit.agents.account import Account, Route
from cockpit.agents.acp import Acp
from cockpit.agents.adapter import Launch, is_named, without
from cockpit.agents.home import Home, read_json
from cockpit.agents.logins import SignIn
from cockpit.config.schema import Agent
from cockpit.model.errors import Unavailable
from cockpit.model.events import Usage

_SETTINGS = {
    "general": {"maxAttempts": 2, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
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
_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
_SIGN_IN = json.dumps({"security": {"auth": {"selectedType": "oauth-personal"}}})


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
        ignores_repository=True,
        caveats=(
            "It runs what it takes to be read-only without asking, and is not told why a call is denied.",
            "It reports neither exit codes nor what a read returned, so thrash shows later.",
            "A nudge can cost it a turn and the result of its last call.",
        ),
        without_gateway=("Its tokens are estimated from how much the context has grown with each request.",),
    )
    ready = Agent(kind="acp", command=["gemini", "--acp"])
    install = "install it (`npm install -g @google/gemini-cli`)"
    log_in = (
        "run `cockpit login`, which leaves your own login alone, or set GEMINI_API_KEY "
        "and, if Gemini CLI is set to use your login, name that variable in the agent's `pass_env`"
    )
    sign_in = SignIn(
        [], ("GEMINI_CLI_HOME",), {".gemini/settings.json": _SIGN_IN}, "Once it has signed in, type /quit."
    )
    usual_variables = (
        r"GEMINI_API_KEY|GOOGLE_(API_KEY|(GEMINI|VERTEX)_BASE_URL|GENAI_USE_\w+|CLOUD_(PROJECT|LOCATION)"
        r"|APPLICATION_CREDENTIALS)"
    )
    models = {"small": "flash", "large": "pro"}
    usage_ends_reply = session_needs_login = True

    @classmethod
    def find_account(cls, agent: Agent) -> Account:
        from dotenv import dotenv_values

        if agent.mcp:
            why = "Gemini CLI starts MCP servers only in a folder whose settings it obeys, and those are a candidate's"
            raise Unavailable(f"{why}; remove `mcp` from this agent")

        theirs, login = cls.folder(agent, "GEMINI_CLI_HOME", "") / ".gemini", cls.login_folder(agent)
        saved = dotenv_values(theirs / ".env", encoding="utf-8-sig")
        variables = {
            name: value for name, value in saved.items() if value and re.fullmatch(cls.usual_variables, name)
        }
        variables |= cls.variables(agent)
        match read_json(theirs / "settings.json"):
            case {"security": {"auth": {"selectedType": str(chosen)}}} if not is_named(agent, *_KEYS):
                pass
            case _:
                chosen = "vertex-ai" if variables.get("GOOGLE_GENAI_USE_VERTEXAI") else "gemini-api-key"
        if chosen == "vertex-ai":
            return _on_vertex(without(variables, "GEMINI_API_KEY") | {"GOOGLE_GENAI_USE_VERTEXAI": "true"})
        variables = without(variables, "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_APPLICATION_CREDENTIALS")
        if login.exists() and not is_named(agent, *_KEYS):
            hosts = account.hosts("cloudcode-pa.googleapis.com", "oauth2.googleapis.com")
            return Account(logins.PAYER, without(variables, *_KEYS), hosts=hosts, login=login)
        route = account.vendor_route("google", variables)
        # Gemini CLI itself prefers the operator's login to a key in the environment. So if it is set to use that login,
        # the key is used only if the config names it.
        if route is None or not route.keys or chosen == "oauth-personal":
            return Account("", variables)
        return Account(
            account.key_payer(variables, [route]), {"GEMINI_API_KEY": route.keys[0]} | variables, [route]
        )

    def launch(self, home: Home) -> Launch:
        brief, login = self.brief, self.account.login
        method = "vertex-ai" if "GOOGLE_GENAI_USE_VERTEXAI" in self.account.variables else "gemini-api-key"
        if login:
            method = "oauth-personal"
            # Refreshing the token replaces the link with a file, which is deleted when the run ends. That is harmless,
            # since Google's refresh tokens can be used again.
            home.link_login(
                login, *(f".gemini/{name}" for name in _LOGINS if (login / ".gemini" / name).exists())
            )
        settings = {
            **_SETTINGS,
            # Gemini's own loop detector would end a run as if it were out of turns, and without a nudge first.
            "model": {
                "maxSessionTurns": -1 if self.account.routes else brief.caps.turns,
                "disableLoopDetection": True,
            },
            "security": {
                "auth": {"selectedType": method},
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
        """Returns each request's usage, estimated from the size of its context, which is all that ACP reports.

        The part that the previous request already had is counted as a cache read.
        """
        return [
            Usage(input_tokens=size - before, cache_read_tokens=before)
            if size >= before
            else Usage(input_tokens=size)
            for before, size in pairwise([0, *self.context_sizes])
        ]


def _on_vertex(variables: dict[str, str]) -> Account:
    url, key = variables.get("GOOGLE_VERTEX_BASE_URL"), variables.get("GOOGLE_API_KEY")
    if not key:
        return account.on_vertex(variables, url, [variables.get("GOOGLE_CLOUD_LOCATION", "global")])
    url = url or "https://aiplatform.googleapis.com"
    routes = [Route("vertex", url, (key,), {"GOOGLE_VERTEX_BASE_URL": url})]
    return Account(account.key_payer(variables, routes), variables, routes)
