"""A tool call as ACP reports it: in pieces, over several updates."""

import re
from dataclasses import dataclass, field

from cockpit.agents.adapter import Message
from cockpit.model.events import ToolCall, ToolResult

_KINDS = {
    **{kind: kind for kind in ("read", "search", "edit", "execute")},
    "delete": "edit",
    "move": "edit",
    "fetch": "read",
}
_PATCHED = re.compile(r"^\*\*\* (?:\w+ File|Move to): *(.+?) *$", re.MULTILINE)
_PLAN_TOOLS = ("todowrite", "write_todos")


@dataclass
class Call:
    id: str
    fields: Message = field(default_factory=dict)
    logged: bool = False
    asked: bool = False
    refusal: str | None = None

    def update(self, update: Message) -> None:
        arguments = {**_object(self.fields.get("rawInput")), **_object(update.get("rawInput"))}
        self.fields |= {name: value for name, value in update.items() if value or name == "content"}
        self.fields["rawInput"] = arguments

    def event(self) -> ToolCall:
        fields, args = self.fields, dict(self.fields["rawInput"])
        kind, title = _KINDS.get(fields.get("kind", ""), "other"), str(fields.get("title", ""))
        diffs = [part for part in fields.get("content") or [] if part.get("type") == "diff"]
        paths = [place["path"] for place in (*(fields.get("locations") or []), *diffs)]
        paths += _PATCHED.findall(str(args.get("patchText", "")))
        if kind == "execute":
            return ToolCall(id=self.id, tool="shell", kind=kind, args={"command": args.get("command", title)})
        if title in _PLAN_TOOLS or self.id.startswith(_PLAN_TOOLS):
            return ToolCall(id=self.id, tool="plan", kind="plan", args=args or {"title": title})
        if diffs:
            args = {"oldText": diffs[0].get("oldText"), "newText": diffs[0].get("newText")}
        args = (args or {"title": title}) | ({"paths": list(dict.fromkeys(paths))} if kind == "edit" else {})
        tool = title if kind == "other" else kind
        return ToolCall(id=self.id, tool=tool, kind=kind, args=args, path=paths[0] if paths else None)

    def result(self) -> ToolResult:
        parts = [_object(part.get("content")).get("text") for part in self.fields.get("content") or []]
        code = _object(_object(self.fields.get("rawOutput")).get("metadata")).get("exit")
        code = code if isinstance(code, int) else None
        failed = self.fields.get("status") == "failed" or bool(code)
        return ToolResult(id=self.id, error=failed, output="\n".join(filter(None, parts)), exit_code=code)


def _object(value: object) -> Message:
    return value if isinstance(value, dict) else {}
