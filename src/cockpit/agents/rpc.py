"""JSON-RPC over lines, as Codex and ACP agents speak it."""

import time
from collections.abc import Callable
from contextlib import suppress

from cockpit.agents.adapter import Adapter, Message
from cockpit.agents.big_json import MALFORMED

Handler = Callable[[Message], None]
_LONGEST_HOLD = 30  # the most seconds that `must_wait` delays a response, since a tool call may never end


class RpcAdapter(Adapter):
    def begin(self) -> None:
        self._serial = 0
        self._waiting: dict[int, tuple[Handler, Handler]] = {}
        self._held: list[tuple[Message, float]] = []

    def tick(self) -> None:
        held, self._held = self._held, []
        for request, until in held:
            self._answer_or_hold(request, until)

    def ask(self, method: str, params: Message, then: Handler, otherwise: Handler | None = None) -> None:
        self._serial += 1
        self._waiting[self._serial] = then, otherwise or self.refused
        self.send({"jsonrpc": "2.0", "id": self._serial, "method": method, "params": params})

    def notify(self, method: str, params: Message) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def receive(self, message: Message) -> bool:
        # Both sides may use the same ids, so only `method` tells a request from a response.
        if "method" not in message:
            then, otherwise = self._waiting.pop(message["id"])
            if message.get("error"):
                otherwise(message["error"])
            else:
                then(message.get("result") or {})
            return True
        if "id" not in message:
            return self.notified(message["method"], message.get("params") or {})
        return self._answer_or_hold(message, time.monotonic() + _LONGEST_HOLD)

    def _answer_or_hold(self, message: Message, until: float) -> bool:
        method, params = message["method"], message.get("params") or {}
        with suppress(*MALFORMED):
            if not self.overseer.stop and time.monotonic() < until and self.must_wait(method, params):
                self._held.append((message, until))
                return True
        answer = None
        # A request with no reply would stall the agent until its time ran out.
        with suppress(*MALFORMED):
            answer = self.asked(method, params)
        refusal = {"error": {"code": -32601, "message": "not supported"}}
        reply = refusal if answer is None else {"result": answer}
        self.send({"jsonrpc": "2.0", "id": message["id"], **reply})
        return answer is not None

    def must_wait(self, method: str, params: Message) -> bool:
        """Whether to delay responding to a permission request, as denying it would cut off running tool calls."""
        raise NotImplementedError

    def notified(self, method: str, params: Message) -> bool:
        """Handle a notification. Returns False if its method is unknown."""
        raise NotImplementedError

    def asked(self, method: str, params: Message) -> Message | None:
        """Returns the response to a request from the agent, or None if its method is unknown."""
        raise NotImplementedError

    def refused(self, error: Message) -> None:
        """Ends the run, because the agent returned an error for a request that the run needs."""
        self.fail("setup", f"the agent did not start: {error.get('message')}")
        self.over = True


def ignore(_: Message) -> None:
    pass
