"""A whole `command` agent: it asks the scripted model what to do, does it, and prints events."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

MODEL = "claude-sonnet-4-5"


def say(**event):
    print(json.dumps(event), flush=True)


def ask(messages):
    nudges = Path(os.environ["COCKPIT_NUDGES"]).read_text()
    body = {
        "model": MODEL,
        "system": nudges,
        "messages": messages,
        "tools": [{"name": "shell"}, {"name": "write"}],
    }
    request = urllib.request.Request(
        f"{os.environ['MODEL_URL']}/v1/messages",
        json.dumps(body).encode(),
        {"x-api-key": os.environ["MODEL_API_KEY"]},
    )
    try:
        with urllib.request.urlopen(request) as response:
            return [json.loads(line[6:]) for line in response if line.startswith(b"data: ")]
    except urllib.error.HTTPError as error:
        sys.exit(str(error))


def act(tool, args):
    if tool == "write":
        Path(args["path"]).write_text(args["content"])
        return False, "written"
    ran = subprocess.run(
        args["command"], shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return ran.returncode != 0, ran.stdout


def main():
    messages = [{"role": "user", "content": sys.stdin.read()}]
    while True:
        events = ask(messages)
        blocks = [event["content_block"] for event in events if "content_block" in event]
        deltas = [event["delta"] for event in events if event["type"] == "content_block_delta"]
        used = events[0]["message"]["usage"]
        say(type="turn", text="".join(delta.get("text", "") for delta in deltas))
        say(
            type="usage",
            input_tokens=used["input_tokens"],
            output_tokens=events[-2]["usage"]["output_tokens"],
            cache_read_tokens=used["cache_read_input_tokens"],
        )
        calls = [(block, delta) for block, delta in zip(blocks, deltas, strict=True) if "id" in block]
        if not calls:
            return
        for block, delta in calls:
            tool, args = block["name"], json.loads(delta["partial_json"])
            say(
                type="tool_call",
                id=block["id"],
                tool=tool,
                kind="edit" if tool == "write" else "execute",
                args=args,
            )
            error, output = act(tool, args)
            say(type="tool_result", id=block["id"], error=error, output=output)
            messages.append({"role": "user", "content": [{"type": "tool_result", "content": output}]})


if __name__ == "__main__":
    main()
