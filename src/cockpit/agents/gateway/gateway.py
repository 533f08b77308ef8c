"""What a run and the gateway's server share: addresses, placeholders, and reports of what was spent."""

import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from queue import SimpleQueue
from urllib.parse import urlsplit

from cockpit.agents.account import Account
from cockpit.box.network.network import Network
from cockpit.model.events import Note, Usage
from cockpit.model.redaction import is_ordinary
from cockpit.model.spend import BudgetName, Caps, NoRoom

Report = Usage | NoRoom | Note


class Gateway:
    def __init__(self, account: Account, network: Network, caps: Caps, may_send: Callable[[], bool]) -> None:
        """Opens a listening socket for each route. The server's thread calls `may_send` before each request."""
        self.account, self.network, self.caps, self.may_send = account, network, caps, may_send
        self.placeholders = {
            key: f"cockpit-{secrets.token_hex(12)}" for route in account.routes for key in route.keys
        }
        self.listeners: dict[str, socket.socket] = {route.name: network.listen() for route in account.routes}
        self._ports = {name: network.port_of(listener) for name, listener in self.listeners.items()}
        self.reports: SimpleQueue[Report] = SimpleQueue()
        self.is_used = False  # the agent has sent a model request through the gateway
        self.failed_with: int | None = None  # the HTTP status, if the latest request failed
        # The tokens and the money that had to be left for the latest request to be sent.
        self.needed: dict[BudgetName, float] = {}
        self.closing = threading.Event()

    def url(self, route: str, real: str) -> str:
        """Returns the provider's URL `real`, rewritten to point at the gateway's port for `route`."""
        return urlsplit(real)._replace(scheme="http", netloc=f"127.0.0.1:{self._ports[route]}").geturl()

    def disguised(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables as the box gets them: with placeholders for keys, and with the gateway's URLs."""
        shown = {name: self.without_keys(value) for name, value in variables.items()}
        for route in self.account.routes:
            shown |= {name: self.url(route.name, url) for name, url in route.variables.items()}
        return shown

    def without_keys(self, text: str) -> str:
        for key, placeholder in self.placeholders.items():
            # A dummy key such as "ollama" can occur in other text, so it is replaced only if it is the whole text.
            if key == text or not is_ordinary(key):
                text = text.replace(key, placeholder)
        return text

    def take_reports(self) -> Iterator[Report]:
        while not self.reports.empty():
            yield self.reports.get()
