"""A repository with a `cockpit.toml`: its trunk, its config and its state."""

import copy
import os
from pathlib import Path

from cockpit.config.reading import decode, from_toml
from cockpit.config.schema import CONFIG_FILE, Config
from cockpit.ledger.facts import Fact
from cockpit.ledger.store import Ledger
from cockpit.model.clock import Clock, system_clock
from cockpit.model.errors import BadInput
from cockpit.model.text import one_line
from cockpit.rules.paths import bad_glob
from cockpit.workspace.repository import Repository


class NotSetUp(BadInput):
    """The trunk has no config."""


_LAST_GOOD_CONFIG = Fact("config-object", str)  # the git blob id of the last valid `cockpit.toml`


class Workspace(Repository):
    """Creating a workspace reads no config and opens no ledger; both happen on first use."""

    def __init__(self, start: Path, clock: Clock = system_clock, *, running: bool = False) -> None:
        """With `running`, the last valid config is used, if there is one, while the trunk's config is invalid."""
        super().__init__(start, clock)
        self.running = running
        self.config_problem = ""
        self._ledger: Ledger | None = None
        self._loaded: tuple[bytes, Config] | None = None
        self._read_at: tuple[str, bytes | None] = "", None
        self._remembered: tuple[bytes, Config] | None = None

    @property
    def ledger(self) -> Ledger:
        if self._ledger is None:
            self.state_dir.mkdir(mode=0o700, exist_ok=True)
            self._ledger = Ledger(self.state_dir / "ledger.db", self.clock, self.redactor, self._mend_ledger)
        return self._ledger

    def _mend_ledger(self, path: Path) -> None:
        from cockpit.workspace import restoring

        restoring.ensure_sound(self, path)

    def close(self) -> None:
        if self._ledger:
            self._ledger.close()
            self._ledger = None

    def for_another_thread(self) -> "Workspace":
        """Returns a copy of the workspace that opens its own ledger connection, since threads cannot share one."""
        other = copy.copy(self)
        other._ledger = None
        return other

    @property
    def config(self) -> Config:
        return self._loaded[1] if self._loaded else self._load_config()

    def reload(self) -> Config:
        """Reads the config again and, if it is valid, saves the trunk's name, which the config may have changed."""
        config = self._load_config()
        if not self.config_problem:
            self.record_trunk(self.trunk)
        return config

    def _load_config(self) -> Config:
        """Reads the config from the trunk's commit, never from a working copy."""
        try:
            data, config = self._read_config()
            self.config_problem = ""
        except BadInput as error:
            good = _LAST_GOOD_CONFIG.get(self.ledger) if self.running else None
            if good is None:
                raise
            data = self.git.raw("cat-file", "blob", good)
            config, self.config_problem = parse_config(data), str(error)
        if self._loaded != (data, config):
            self._loaded = data, config
        self.redactor.learn({name: os.environ.get(name, "") for name in _passed_variables(config)})
        for agent in config.agents.values():
            self.redactor.learn(agent.env)
        self._hide_copied(config)
        return config

    def _hide_copied(self, config: Config) -> None:
        """Makes the redactor hide the secrets in the files that `config.copy` or `self.config.copy` names."""
        patterns = list(dict.fromkeys([*self.config.copy, *config.copy]))

        def secrets() -> dict[str, str]:
            from cockpit.workspace import copied_secrets

            return copied_secrets.find(self, patterns)

        if patterns:
            self.redactor.learn_later(secrets)

    def under(self, config: Config) -> "Workspace":
        """Returns a workspace that uses `config`, such as a commit's own approved one, in place of the trunk's."""
        if config == self.config:
            return self
        self._hide_copied(config)
        other = copy.copy(self)
        other._ledger, other._loaded = self.ledger, (b"", config)
        return other

    def remember_config(self) -> None:
        """Saves the config in force as the one to fall back on if the trunk's config becomes invalid."""
        if self._loaded and self._loaded is not self._remembered:
            self._remembered = self._loaded
            _LAST_GOOD_CONFIG.set(self.ledger, self.git.store(self._loaded[0]))

    def config_differs(self) -> bool:
        """Whether `cockpit.toml` in the operator's checkout differs from the config in force."""
        working_copy = self.root / CONFIG_FILE
        if not self._loaded or not working_copy.is_file():
            return False
        return working_copy.read_bytes().splitlines() != self._loaded[0].splitlines()

    def _read_config(self) -> tuple[bytes, Config]:
        if self.head_of(self.trunk) is None:
            del self.trunk  # The branch was renamed or deleted, so the next use finds the trunk again.
        data = self._committed_config(self.trunk)
        config = self._parse(data)
        trunk = config.trunk or self.trunk
        if trunk != self.trunk:
            if not self.git.resolve(f"refs/heads/{trunk}"):
                raise BadInput(
                    f"{CONFIG_FILE}: `trunk` names `{one_line(trunk)}`, which is no branch; "
                    f"create it, or commit the right name on `{self.trunk}`"
                )
            data = self._committed_config(trunk)
            config = self._parse(data)
        self.trunk = trunk
        return data, config

    def _parse(self, data: bytes) -> Config:
        return self._loaded[1] if self._loaded and self._loaded[0] == data else parse_config(data)

    def _committed_config(self, branch: str) -> bytes:
        head = self.head_of(branch) or f"refs/heads/{branch}"
        data = self._read_at[1] if self._read_at[0] == head else self.git.read(head, CONFIG_FILE)
        self._read_at = head, data
        if data is None and (self.root / CONFIG_FILE).exists():
            raise BadInput(
                f"{CONFIG_FILE} is not committed on `{branch}`, where cockpit reads it; "
                "commit it there, or with a `trunk` key that names the branch on which it is"
            )
        if data is None:
            raise NotSetUp(f"`{branch}` has no {CONFIG_FILE}; run `cockpit init`")
        return data


def _passed_variables(config: Config) -> list[str]:
    """Returns the names of the environment variables whose values can reach a box or the GitHub client."""
    usual = [name for name in os.environ if name.endswith(("_API_KEY", "_TOKEN", "_SECRET_ACCESS_KEY"))]
    for_agents = [name for agent in config.agents.values() for name in agent.pass_env]
    return [*usual, *config.box.pass_env, *for_agents]


def parse_config(data: bytes) -> Config:
    config = from_toml(decode(data, CONFIG_FILE), Config, CONFIG_FILE)
    globs = {"protected": config.protected, "doctrine": config.doctrine or []}
    globs["product.docs"] = config.product.docs
    globs |= {f"layers.{name}.paths": layer.paths for name, layer in config.layers.items()}
    for key, patterns in globs.items():
        if (glob := bad_glob(patterns)) is not None:
            fault = f"`{key}` holds `{glob}`, which is no valid glob"
            raise BadInput(f"{CONFIG_FILE}: {fault}; write it as in .gitignore")
    return config
