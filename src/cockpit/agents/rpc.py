"""JSON-RPC over lines, as Codex and ACP agents speak it."""

from collections.abc import Callable

from cockpit.agents.adapter import Adapter, Message

Handler = Callable[[Message], None]


class RpcAdapter(Adapter):
    def begin(self) -> None:
        self._serial = 0
        self._waiting: dict[int, tuple[Handler, Handler]] = {}

    def ask(self, method: str, params: Message, then: Handler, otherwise: Handler | None = None) -> None:
        self._serial += 1
        self._waiting[self._serial] = then, otherwise or self.refused
        self.send({"jsonrpc": "2.0", "id": self._serial, "method": method, "params": params})

    def notify(self, method: str, params: Message) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def receive(self, message: Message) -> bool:
        # Each side numbers its own requests, so only `method` tells a request from a reply.
        if "method" not in message:
            then, otherwise = self._waiting.pop(message["id"])
            if message.get("error"):
                otherwise(message["error"])
            else:
                then(message.get("result") or {})
            return True
        if "id" not in message:
            return self.notified(message["method"], message.get("params") or {})
        answer = None
        try:
            answer = self.asked(message["method"], message.get("params") or {})
        finally:  # a request with no reply would stall the agent until its time ran out
            refusal = {"error": {"code": -32601, "message": "not supported"}}
            reply = refusal if answer is None else {"result": answer}
            self.send({"jsonrpc": "2.0", "id": message["id"], **reply})
        return answer is not None

    def notified(self, method: str, params: Message) -> bool:
        """False if it is unknown."""
        raise NotImplementedError

    def asked(self, method: str, params: Message) -> Message | None:
        """None if it is unknown."""
        raise NotImplementedError

    def refused(self, error: Message) -> None:
        """A request failed, and the run cannot go on without it."""
        self.fail("setup", f"the agent did not start: {error.get('message')}")
        self.over = True


def ignore(_: Message) -> None:
    pass
