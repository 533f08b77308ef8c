"""Checks the result of a verify step against its `expect`."""

import re

from cockpit.model.contract import Step
from cockpit.model.text import one_line


def unmet(step: Step, status: int, output: str) -> str | None:
    """Returns why the step failed, or None. `status` is the exit status, or an http step's response status."""
    form, _, value = step.expect.partition(":")
    if step.type == "http":
        if not (status == int(value) if form == "status_code" else 200 <= status < 300):
            return f"HTTP status {status}, expected {value if form == 'status_code' else 'success'}"
    elif status != (wanted := int(value) if form == "exit" else 0):
        return f"exit status {status}, expected {wanted}"
    if form == "contains" and value not in output:
        return f"the output does not contain `{one_line(value)}`"
    if form == "regex" and not re.search(value, output, re.MULTILINE):
        return f"the output does not match `{one_line(value)}`"
    return None
