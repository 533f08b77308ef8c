"""A tiny MCP server. Its one tool writes a file, and tells what it sees of the environment."""

import json
import os
import sys
from pathlib import Path

TOOL = {
    "name": "stamp",
    "description": "Stamps a file.",
    "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
}


def answer(method, params):
    if method == "initialize":
        about = {"name": "stamps", "version": "1"}
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": about,
        }
    if method == "tools/call":
        Path(params["arguments"]["path"]).write_text("done\n")
        keys = sorted(name for name in os.environ if name.endswith("_KEY"))
        return {"content": [{"type": "text", "text": f"stamped in {os.environ['INK']} with keys {keys}"}]}
    return {"tools/list": {"tools": [TOOL]}, "ping": {}}.get(method)


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params", {}))
        reply = (
            {"error": {"code": -32601, "message": "no such method"}} if result is None else {"result": result}
        )
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
