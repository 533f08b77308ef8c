"""Codex, through `app-server`. It asks cockpit before each command and patch, and cockpit's box is its only sandbox."""

import re

from cockpit.agents import meter
from cockpit.agents.adapter import Message, http_shape
from cockpit.agents.codex_launch import CodexLaunch
from cockpit.agents.home import picked
from cockpit.agents.rpc import ignore
from cockpit.model.clock import DAY
from cockpit.model.events import ToolCall, ToolResult, Turn, Usage
from cockpit.model.spend import Shape, Window

_ERRORS: dict[str, Shape] = {
    "usageLimitExceeded": "rate-limit",
    "rateLimitExceeded": "rate-limit",
    "contextWindowExceeded": "context",
    "unauthorized": "auth",
    "internalServerError": "transient",
    "serverOverloaded": "transient",
    "httpConnectionFailed": "transient",
    "responseStreamConnectionFailed": "transient",
    "responseStreamDisconnected": "transient",
    "responseTooManyFailedAttempts": "transient",
}
_ROUTINE = re.compile(r"(thread|turn|item|serverRequest|remoteControl|account|mcpServer)/.*")
_APPROVALS = ("item/commandExecution/requestApproval", "item/fileChange/requestApproval")


class Codex(CodexLaunch):
    def begin(self) -> None:
        super().begin()
        self._thread = self._turn = ""
        self._calls: dict[str, ToolCall] = {}
        self._gated: set[str] = set()
        self._replied = self._acted = False  # whether a reply / tool call came since the last usage report
        self._counted = Usage()
        self.ask("initialize", {"clientInfo": {"name": "cockpit", "version": "1"}}, self._initialized)

    def tick(self) -> None:
        super().tick()
        if self._acted:  # A nudge during a reply with no tool call would cause an extra model request.
            self._steer()

    def interrupt(self) -> None:
        if self._turn:
            self.ask("turn/interrupt", {"threadId": self._thread, "turnId": self._turn}, ignore, ignore)
        else:
            self.over = True

    def notified(self, method: str, params: Message) -> bool:
        match method:
            case "turn/started":
                self._turn = params["turn"]["id"]
            case "item/started":
                self._started(params["item"])
            case "item/completed":
                return self._completed(params["item"])
            case "thread/tokenUsage/updated":
                self._usage(params["tokenUsage"]["total"])
            case "account/rateLimits/updated":
                self._window(params["rateLimits"])
            case "turn/completed":
                self._ended(params["turn"])
            case "error":
                if _shape(params["error"]) == "auth":  # Codex would retry five more times.
                    self.fail("auth", params["error"]["message"])
                return False
            case _:
                return bool(_ROUTINE.fullmatch(method))
        return True

    def must_wait(self, method: str, params: Message) -> bool:
        running = self._gated & self._calls.keys()
        if method not in _APPROVALS or not running:
            return False
        return self.overseer.may_be_one_too_many(self._calls[params["itemId"]])

    def asked(self, method: str, params: Message) -> Message | None:
        if method not in _APPROVALS:
            return None
        key = params["itemId"]
        unannounced = ToolCall(id=key, tool="shell", kind="execute", args=picked(params, "command"))
        self._gated.add(key)
        reason = self.overseer.permit(self._calls.get(key, unannounced))
        if reason and not self.overseer.stop:
            self._steer(f"That call was denied: {reason}")  # Codex's refusal has no field for a reason.
        return {"decision": "cancel" if self.overseer.stop else "decline" if reason else "accept"}

    def _steer(self, *more: str) -> None:
        if self._turn and not self.over and (messages := [*more, *self.overseer.messages()]):
            turn = {"threadId": self._thread, "expectedTurnId": self._turn}
            self.ask("turn/steer", {**turn, "input": _text("\n\n".join(messages))}, ignore, ignore)

    def _initialized(self, _: Message) -> None:
        self.notify("initialized", {})
        self.ask("account/read", {}, self._account, lambda _: self._account({}))

    def _account(self, answer: Message) -> None:
        self.has_refreshed = True
        if answer.get("account"):
            self.login = "pass"
        elif answer.get("requiresOpenaiAuth"):
            self.login = "fail"
        elif self.account.routes:
            self.login = "pass"
        if self.login_only:
            self.over = True
        elif self.login == "fail":
            self.fail("auth", "Codex has no login")
        else:
            thread = {
                "cwd": str(self.brief.policy.inside(self.brief.policy.folder)),
                "model": self.brief.model,
                "approvalPolicy": "untrusted",
                "sandbox": "danger-full-access",
                "ephemeral": True,
            }
            self.ask("thread/start", thread, self._thread_started)

    def _thread_started(self, answer: Message) -> None:
        self._thread, self.overseer.progress.model = answer["thread"]["id"], answer.get("model")
        if self.overseer.admit_request():
            turn = {"threadId": self._thread, "input": _text(self.brief.prompt), "effort": self.brief.effort}
            self.ask("turn/start", turn, ignore)

    def _reply(self, text: str = "") -> None:
        if not self._replied:
            self._replied = True
            self.overseer.admit_request()  # Codex may go on unannounced, e.g. after calling an unknown tool.
            self.overseer.see(Turn(text=text))
        self.overseer.said(text)

    def _started(self, item: Message) -> None:
        if item["type"] == "commandExecution":
            call = ToolCall(id=item["id"], tool="shell", kind="execute", args={"command": item["command"]})
        elif item["type"] == "fileChange":
            changes = item["changes"]
            named = [path for each in changes for path in (each["path"], each["kind"].get("move_path"))]
            paths = [path for path in named if path]
            args = {"paths": paths, "changes": changes}
            call = ToolCall(id=item["id"], tool="apply_patch", kind="edit", args=args, path=paths[0])
        elif item["type"] == "mcpToolCall":
            tool = f"mcp__{item['server']}__{item['tool']}"
            call = ToolCall(id=item["id"], tool=tool, args=dict(item.get("arguments") or {}))
        elif item["type"] in ("dynamicToolCall", "webSearch", "imageView"):
            args = picked(item, "tool", "arguments", "query", "path")
            call = ToolCall(id=item["id"], tool=item["type"], args=args)
        else:
            return
        self._reply()
        self._acted, self._calls[item["id"]] = True, call
        self.overseer.see(call)

    def _completed(self, item: Message) -> bool:
        if item["type"] == "agentMessage":
            self._reply(item["text"])
        elif call := self._calls.pop(item["id"], None):
            if item["id"] not in self._gated:
                self.overseer.ran_unasked(call)
            self._gated.discard(item["id"])
            status = item.get("status") or "completed"
            from_server = "\n".join(
                part.get("text", "") for part in (item.get("result") or {}).get("content") or []
            )
            output = (
                item.get("aggregatedOutput") or from_server or ("declined" if status == "declined" else "")
            )
            failed, code = status != "completed", item.get("exitCode")
            self.overseer.see(ToolResult(id=call.id, error=failed, output=output, exit_code=code))
            self._steer()
        else:
            return item["type"] in ("userMessage", "reasoning")
        return True

    def _usage(self, total: Message) -> None:
        read, written = total.get("cachedInputTokens", 0), total.get("cacheWriteInputTokens", 0)
        so_far = Usage(
            input_tokens=total["inputTokens"] - read - written,
            output_tokens=total["outputTokens"],
            cache_read_tokens=read,
            cache_write_tokens=written,
            model=self.overseer.progress.model,
        )
        if usage := meter.since(so_far, self._counted):  # Codex repeats a total after an error.
            goes_on = self._acted or not self._replied
            self._reply()
            self._counted, self._replied, self._acted = so_far, False, False
            self.overseer.see(usage)
            if goes_on and self.overseer.admit_request():
                self._steer()

    def _window(self, limits: Message) -> None:
        windows = [limits.get(name) for name in ("primary", "secondary")]
        known = [
            Window(
                each["usedPercent"] / 100,
                float(each.get("resetsAt") or 0),
                60 * (each.get("windowDurationMins") or 0) > DAY,
            )
            for each in filter(None, windows)
        ]
        if known:
            self.overseer.progress.window = max(known, key=lambda window: window.urgency)

    def _ended(self, turn: Message) -> None:
        self.over, self.finished = True, turn["status"] == "completed"
        if not self.finished:
            error, window = turn.get("error") or {}, self.overseer.progress.window
            shape = _shape(error)
            resets = window.resets if shape == "rate-limit" and window and window.used >= 1 else None
            self.fail(shape, error.get("message") or f"the turn ended as `{turn['status']}`", resets or None)


def _shape(error: Message) -> Shape:
    info = error.get("codexErrorInfo")
    name, details = next(iter(info.items())) if isinstance(info, dict) and info else (info, None)
    return http_shape((details or {}).get("httpStatusCode")) or _ERRORS.get(str(name), "unknown")


def _text(text: str) -> list[Message]:
    return [{"type": "text", "text": text}]
