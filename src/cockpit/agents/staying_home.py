"""Which agents may run on a worker: those that need no secret in their box."""

from cockpit.agents import registry
from cockpit.config.schema import Agent
from cockpit.model.errors import Unavailable
from cockpit.model.text import some
from cockpit.rules.file_secrets import is_secret_name


def why(agent: Agent) -> str | None:
    """Returns why the agent's runs must stay at home, or None if they may go to a worker."""
    try:
        account = registry.adapter(agent).find_account(agent)
    except Unavailable as error:
        return str(error)
    if not account.payer:
        return "it has no key"
    if account.login or account.hosts or account.files or account.is_direct:
        return f"it is paid for by {account.payer}, without the gateway"
    routed = {key for route in account.routes for key in route.keys}
    inside = [
        name for name, value in account.variables.items() if is_secret_name(name) and value not in routed
    ]
    return f"its box gets {some(inside)}" if inside else None
