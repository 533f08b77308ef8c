"""Validates a contract against the workspace's config, and says which files it lets an agent change."""

from collections.abc import Collection

from cockpit.config.reading import from_toml, nearest
from cockpit.config.schema import Config
from cockpit.model.contract import Contract
from cockpit.model.errors import BadInput, Unavailable
from cockpit.model.records import Plan
from cockpit.rules.paths import bad_glob, matches
from cockpit.rules.protection import Protection
from cockpit.tasks import known_tests
from cockpit.workspace.measuring import services
from cockpit.workspace.workspace import Workspace


def parse(text: str, source: str, config: Config) -> Contract:
    contract = from_toml(text, Contract, source)
    validate(contract, source, config)
    return contract


def validate(contract: Contract, source: str, config: Config) -> None:
    if fault := _fault(contract, config):
        raise BadInput(f"{source}: {fault}")


def for_planner(ws: Workspace, tip: str, contract: Contract | None) -> Protection:
    """Returns what a planner may edit. With no contract yet, all tests are allowed, since it may unlock any of them."""
    unlocks = contract.unlocks if contract else ["*"]
    return Protection(ws.config.protected, unlocks, tests_only=True, reported=known_tests.reported(ws, tip))


def for_builder(ws: Workspace, tip: str, plan: Plan, by_hand: Collection[str] = ()) -> Protection:
    contract, reported = plan.contract, known_tests.reported(ws, tip)
    protected = ws.config.protected
    return Protection(
        protected, contract.unlocks, contract.scope, plan.test_paths, reported=reported, by_hand=by_hand
    )


def locked_in_scope(ws: Workspace, tip: str, contract: Contract, tests: Collection[str]) -> list[str]:
    """Returns a fault for each glob of `scope` that matches only files that the builder may not touch."""
    protection = Protection(ws.config.protected, contract.unlocks, reported=known_tests.reported(ws, tip))
    tracked, found = ws.git.entries(tip), []
    dotfiles = [path for path in tracked if path.startswith(".")]
    for glob in (glob.removeprefix("./").lstrip("/") for glob in contract.scope if not glob.startswith("!")):
        if glob in tests:
            continue
        # A glob is tested with a made-up file name that matches it, since builders may add new tests.
        sample = glob.replace("**", "x").replace("*", "x") + ("x" if glob.endswith("/") else "")
        opened = [path for path in dotfiles if matches([glob], path)] if glob.startswith(".") else []
        refusals = [protection.refusal(path, path in tracked) for path in opened or [sample]]
        if all(refusals):
            advice = "name it in `unlocks`, or take it out of `scope`"
            found.append(f"`scope` holds `{glob}`, but {refusals[0]}; {advice}")
    return found


def _fault(contract: Contract, config: Config) -> str | None:
    if not contract.verify and not (contract.neutral or contract.moves):
        return "`verify` is empty; add a [[verify]] step with a `command`"
    if contract.moves and contract.moves not in config.metrics:
        names = list(config.metrics)
        hint = f"did you mean `{nearest(contract.moves, names)}`?" if names else "remove it"
        return f"`moves` names `{contract.moves}`, which is not one of [metrics]; {hint}"
    for number, step in enumerate(contract.verify, 1):
        if step.type == "test" and "tests" not in config.checks:
            return f'`verify[{number}].type` is "test", but no check is called `tests`; use type "command"'
        for name in step.services:
            if name not in config.services:
                return f"`verify[{number}].services` names `{name}`; add [services.{name}] to the config"
        try:
            services.needed(step, config)
        except Unavailable as error:
            return f"`verify[{number}].command`: {error}"
    for key, globs in (("scope", contract.scope), ("unlocks", contract.unlocks)):
        if (glob := bad_glob(globs)) is not None:
            return f"`{key}` holds `{glob}`, which is no valid glob; write it as in .gitignore"
    protection = Protection(config.protected, contract.unlocks, tests_only=True)
    for path in contract.files:
        if refusal := protection.refusal(path, exists=False):
            return f"in `files`: {refusal}; move it under tests/"
    return None
