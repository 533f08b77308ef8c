"""Runs a contract's `verify` steps in a worktree."""

import time
from collections.abc import Sequence
from string import Template

from cockpit.config.schema import Check
from cockpit.model import limits
from cockpit.model.contract import Step
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Measurement, Result
from cockpit.model.text import trim
from cockpit.rules import expectations, runners
from cockpit.workspace import junit, services
from cockpit.workspace.checks import SHORTEST_TIMEOUT, timeout_after
from cockpit.workspace.process import Ran, as_argv
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktree import Worktree


def run_steps(tree: Worktree, steps: Sequence[Step], baseline: Measurement, trail: Trail) -> list[Result]:
    timeout = max(map(timeout_after, baseline.checks.values()), default=SHORTEST_TIMEOUT)
    results = []
    for number, step in enumerate(steps, 1):
        trail.doing(f"step {number} of {len(steps)}: {step.label}")
        started = time.monotonic()
        try:
            result = _run(tree, step, timeout)
        except Unavailable as error:
            result = Result(step.label, "unknown", str(error))
        result.seconds = time.monotonic() - started
        trail.note("step", f"{step.label}: {result.status}")
        results.append(result)
    return results


def _run(tree: Worktree, step: Step, timeout: float) -> Result:
    if step.type == "test":
        suite = tree.ws.config.checks.get("tests")
        if suite is None:
            raise Unavailable("a step of type test needs a check called `tests`; add one under [checks]")
        return _test(tree, step, suite, timeout)
    with services.running(tree, services.needed(step, tree.ws.config)) as ports:
        if step.type == "http":
            return _result(step, *_fetch(step, Template(step.command).safe_substitute(ports), timeout))
        ran = tree.run(as_argv(step.command), timeout, ports)
    return _result(step, _fault(step, ran), ran.output)


def _fault(step: Step, ran: Ran) -> str | None:
    return ran.ending if ran.status is None else expectations.unmet(step, ran.status, ran.output)


def _result(step: Step, fault: str | None, output: str) -> Result:
    return (
        Result(step.label, "fail", f"{fault}\n{trim(output.strip())}")
        if fault
        else Result(step.label, "pass")
    )


def _test(tree: Worktree, step: Step, suite: Check, timeout: float) -> Result:
    with services.running(tree, [*suite.services, *step.services]) as ports:
        if suite.junit:
            junit.clear(tree, suite.junit)
        ran = tree.run(as_argv(suite.runner or suite.command, step.command), suite.timeout or timeout, ports)
    tests = junit.read(tree, suite.junit) if suite.junit else None
    fault = _fault(step, ran) or (None if runners.ran_a_test(tests, ran.output) else "no test ran")
    result = _result(step, fault, ran.output)
    result.tests = tests
    return result


def _fetch(step: Step, url: str, timeout: float) -> tuple[str | None, str]:
    from http.client import HTTPConnection, HTTPException, HTTPSConnection
    from urllib.parse import urlsplit

    deadline, body = time.monotonic() + timeout, b""
    try:
        parts = urlsplit(url)
        connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(
            parts.netloc, timeout=timeout
        )
        try:
            connection.request("GET", (parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
            response = connection.getresponse()
            while len(body) < limits.OUTPUT and (data := response.read1(1 << 16)):
                body += data
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
        finally:
            connection.close()
    except (OSError, HTTPException, ValueError) as error:
        return f"no answer: {error}", ""
    text = body.decode(errors="replace")
    return expectations.unmet(step, response.status, text), text
