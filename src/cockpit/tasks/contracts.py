"""What makes a contract usable in this workspace, and which files it opens."""

from cockpit.config.reading import from_toml, nearest
from cockpit.config.schema import Config
from cockpit.model.contract import Contract
from cockpit.model.errors import BadInput, Unavailable
from cockpit.model.records import Plan
from cockpit.rules.paths import bad_glob
from cockpit.rules.protection import Protection
from cockpit.workspace import services


def parse(text: str, source: str, config: Config) -> Contract:
    contract = from_toml(text, Contract, source)
    validate(contract, source, config)
    return contract


def validate(contract: Contract, source: str, config: Config) -> None:
    if fault := _fault(contract, config):
        raise BadInput(f"{source}: {fault}")


def for_planner(config: Config, contract: Contract | None) -> Protection:
    """Before there is a contract, any test may yet be unlocked."""
    return Protection(config.protected, contract.unlocks if contract else ["*"], tests_only=True)


def for_builder(config: Config, plan: Plan) -> Protection:
    return Protection(config.protected, plan.contract.unlocks, plan.contract.scope, plan.test_paths)


def _fault(contract: Contract, config: Config) -> str | None:
    if not contract.verify and not (contract.neutral or contract.moves):
        return "`verify` is empty; add a [[verify]] step with a `command`"
    if contract.moves and contract.moves not in config.metrics:
        hint = (
            f"did you mean `{nearest(contract.moves, list(config.metrics))}`?"
            if config.metrics
            else "remove it"
        )
        return f"`moves` names `{contract.moves}`, which is not one of [metrics]; {hint}"
    for number, step in enumerate(contract.verify, 1):
        if step.type == "test" and "tests" not in config.checks:
            return f'`verify[{number}].type` is "test", but no check is called `tests`; use type "command"'
        if unknown := [name for name in step.services if name not in config.services]:
            return (
                f"`verify[{number}].services` names `{unknown[0]}`; add [services.{unknown[0]}] to the config"
            )
        try:
            services.needed(step, config)
        except Unavailable as error:
            return f"`verify[{number}].command`: {error}"
    for key, globs in (("scope", contract.scope), ("unlocks", contract.unlocks)):
        if (glob := bad_glob(globs)) is not None:
            return f"`{key}` holds `{glob}`, which is no valid glob; write it as in .gitignore"
    for path in contract.files:
        if refusal := for_planner(config, contract).refusal(path, exists=False):
            return f"in `files`: {refusal}; move it under tests/"
    return None
