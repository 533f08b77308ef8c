"""How Claude Code is started, and where its login lives."""

import json
import sys
from pathlib import Path

from cockpit.agents.abilities import Abilities
from cockpit.agents.adapter import Adapter, Launch
from cockpit.agents.home import Home, picked, read_json
from cockpit.config.schema import Agent

# The tools that Claude Code gets. It has no sub-agents or web tools, as hooks cannot stop their model requests.
KINDS = {
    "Bash": "execute",
    "Read": "read",
    "Edit": "edit",
    "Write": "edit",
    "Glob": "search",
    "Grep": "search",
}
_FLAGS = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--include-partial-messages", "--await-initialize", "--no-session-persistence"),
    *("--setting-sources", "", "--strict-mcp-config", "--tools", ",".join(KINDS)),
    *("--permission-mode", "manual", "--permission-prompt-tool", "stdio"),
)
_ENV = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "DISABLE_AUTOUPDATER": "1",
}
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX")


class ClaudeLaunch(Adapter):
    abilities = Abilities(
        title="Claude Code",
        turns="before",
        tokens="before",
        money="before",
        side_effects="before",
        cost="reported",
        nudge="next",
        denies=True,
        names_failures=True,
        window=True,
        hides_key=True,
        ignores_repository=True,
        caveats=(
            "A request larger than any before it can pass a limit by the difference.",
            "The first request cannot be held.",
            "Nor can a compaction, the retry of an empty reply or the rest of a cut-off one: with no room "
            "for it, Claude Code is killed as it announces the request, which under load may still leave.",
        ),
    )
    ready = Agent(kind="claude")
    install = "install it (`npm install -g @anthropic-ai/claude-code`)"
    log_in = "run `claude auth login`, or set ANTHROPIC_API_KEY"
    usual_variables = r"ANTHROPIC_\w+|CLAUDE_CODE_(OAUTH_TOKEN|USE_BEDROCK|USE_VERTEX|MAX_OUTPUT_TOKENS)"
    models = {"small": "sonnet", "large": "opus"}

    @classmethod
    def on_subscription(cls, agent: Agent) -> bool:
        variables = cls.variables(agent)
        if any(variables.get(name) for name in _KEYS):
            return False
        login, account = map(read_json, cls._login_and_account(agent))
        has_account = "oauthAccount" in account and "primaryApiKey" not in account
        in_keychain = sys.platform == "darwin" and has_account
        return bool(variables.get("CLAUDE_CODE_OAUTH_TOKEN") or login.get("claudeAiOauth") or in_keychain)

    @classmethod
    def _login_and_account(cls, agent: Agent) -> tuple[Path, Path]:
        login = cls.folder(agent, "CLAUDE_CONFIG_DIR", ".claude") / ".credentials.json"
        return login, cls.folder(agent, "CLAUDE_CONFIG_DIR", "") / ".claude.json"

    def launch(self, home: Home) -> Launch:
        brief, (login, account_file) = self.brief, self._login_and_account(self.brief.agent)
        home.share_login(login.name, login)
        account = picked(read_json(account_file), "oauthAccount", "primaryApiKey", "userID")
        home.learn(picked(account, "primaryApiKey"))
        home.write(".claude.json", json.dumps(account), read_only=False)
        before_commands = home.write("shell.sh", "".join(f"unset {name}\n" for name in self.secret_names()))
        own = {"CLAUDE_CONFIG_DIR": str(home.path), "CLAUDE_ENV_FILE": str(before_commands)}
        own["CLAUDE_CODE_TMPDIR"] = brief.policy.env.get("TMPDIR", "/tmp")
        keychain: list[Path] = []
        if sys.platform == "darwin":  # The keychain entry is named after the operator's config folder.
            usual = login.parent == Path.home() / ".claude"
            own["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = "" if usual else str(login.parent)
            if self.on_subscription(brief.agent):
                keychain = [Path.home() / "Library" / "Keychains"]
        chosen = {"--name": brief.name, "--model": brief.model, "--effort": brief.effort}
        arguments = [*_FLAGS, *(f"{flag}={value}" for flag, value in chosen.items() if value)]
        defaults = {name: brief.agent.env.get(name, value) for name, value in _ENV.items()}
        return Launch(arguments, defaults | own, keychain)
