"""Runs a contract's `verify` steps in a worktree."""

import time
from collections.abc import Sequence
from pathlib import Path
from string import Template

from msgspec.structs import replace

from cockpit.box import untrusted
from cockpit.box.output import Ran
from cockpit.config.schema import Check, as_argv, as_text
from cockpit.model import limits
from cockpit.model.contract import Step
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Measurement, Result, TestStatus
from cockpit.model.text import duration, trim
from cockpit.rules import expectations, runners, step_suites, suites
from cockpit.workspace import machine
from cockpit.workspace.measuring import junit, services
from cockpit.workspace.measuring.checks import SHORTEST_TIMEOUT, timeout_after
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts
from cockpit.workspace.worktrees.worktree import Worktree

# This runs in the box, where the services are. It prints a response's status and body, and follows no redirect.
_FETCH = """
import sys
from http.client import HTTPException
from urllib import request
opener = request.OpenerDirector()
for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler, request.UnknownHandler):
    opener.add_handler(handler())
try:
    response = opener.open(sys.argv[1])
    if response.reason.startswith("cockpit"):  # The proxy has answered, and not the host.
        sys.exit(response.reason)
    sys.stdout.buffer.write(b"%d\\n" % response.status + response.read(int(sys.argv[2])))
except (OSError, HTTPException, ValueError) as error:
    sys.exit(str(getattr(error, "reason", error)))
"""


def run_steps(tree: Worktree, steps: Sequence[Step], baseline: Measurement, trail: Trail) -> list[Result]:
    timeout = max(map(timeout_after, baseline.checks.values()), default=SHORTEST_TIMEOUT)
    # A step runs the same code as the checks do, and so may use what an exclusive check uses.
    is_exclusive = any(check.exclusive for check in tree.ws.config.checks.values())
    results = []
    for number, step in enumerate(steps, 1):
        trail.doing(f"step {number} of {len(steps)}: {step.label}")
        try:
            with machine.in_turn(tree.ws, trail, exclusive=is_exclusive):
                started = time.monotonic()
                result = _run(tree, step, timeout)
            if result.status == "pass" and result.summary is None and _owes_a_summary(tree, step, baseline):
                result = Result(step.label, "fail", suites.UNFINISHED)
        except Unavailable as error:
            result = Result(step.label, "unknown", str(error))
        result.seconds = time.monotonic() - started
        trail.note("step", f"{step.label}: {result.status} in {duration(result.seconds)}")
        results.append(result)
    return results


def run_twice_if_red(
    checkouts: CleanCheckouts,
    steps: Sequence[Step],
    before: Sequence[Result],
    baseline: Measurement,
    trail: Trail,
) -> list[Result]:
    """Runs the steps, and judges each against its result in `before`. A step that passes only on retry is flaky."""

    def on_trunk(step: Step) -> dict[str, TestStatus]:
        suite = baseline.checks.get(step_suites.for_test(checkouts.ws.config.checks, step.command))
        return (suite.tests if suite else None) or {}

    def judged() -> list[Result]:
        tree = checkouts.fresh()
        marked = [runners.has_skips(_source(tree, step)) for step in steps]
        results = zip(steps, run_steps(tree, steps, baseline, trail), before, marked, strict=True)
        return [
            suites.judge_step(now, earlier, on_trunk(step), has_skips=skips)
            for step, now, earlier, skips in results
        ]

    first = judged() if steps else []
    if all(result.status != "fail" for result in first):
        return first
    # All the steps run again, since a step may need what an earlier one has made.
    return [
        replace(again, flaky=True) if (result.status, again.status) == ("fail", "pass") else result
        for result, again in zip(first, judged(), strict=True)
    ]


def _owes_a_summary(tree: Worktree, step: Step, baseline: Measurement) -> bool:
    """Whether a `test` step's runner must report its test counts, as its check did on the trunk."""
    name = step_suites.for_test(tree.ws.config.checks, step.command)
    on_trunk = baseline.checks.get(name)
    if step.type != "test" or on_trunk is None or on_trunk.summary is None:
        return False
    runner = tree.ws.config.checks[name].runner
    return runner is None or (on_trunk.tests is None and runners.prints_a_summary(as_text(runner)))


def _run(tree: Worktree, step: Step, timeout: float) -> Result:
    if step.type == "test":
        suite = tree.ws.config.checks.get(step_suites.for_test(tree.ws.config.checks, step.command))
        if suite is None:
            raise Unavailable("a step of type test needs a check called `tests`; add one under [checks]")
        return run_tests(tree, step, suite, timeout)
    with services.running(tree, services.needed(step, tree.ws.config)) as ports:
        if step.type == "http":
            return _result(step, *_fetch(tree, step, Template(step.command).safe_substitute(ports), timeout))
        ran = tree.run(as_argv(step.command), timeout, ports)
    result = _result(step, _fault(step, ran) or _unfinished(tree, step, None, ran), ran.output)
    result.summary = None if step.expect.startswith("exit:") else runners.summary(None, ran.apart)
    return result


def _fault(step: Step, ran: Ran) -> str | None:
    if ran.status is None:
        return ran.ending
    # In `output`, stderr can interrupt the expected text on stdout, or the reverse. So also try the streams apart.
    return expectations.unmet(step, ran.status, ran.output) and expectations.unmet(
        step, ran.status, ran.apart
    )


def _result(step: Step, fault: str | None, output: str) -> Result:
    if fault:
        return Result(step.label, "fail", f"{fault}\n{trim(output.strip())}")
    return Result(step.label, "pass")


def run_tests(tree: Worktree, step: Step, suite: Check, timeout: float) -> Result:
    test = step.command.removeprefix(step_suites.folder_of(suite))
    with services.running(tree, [*suite.services, *step.services]) as ports:
        if suite.junit:
            junit.clear(tree, suite.junit)
        ran = tree.run(as_argv(suite.runner or suite.command, test), suite.timeout or timeout, ports)
    try:
        tests = junit.read(tree, suite.junit) if suite.junit else None
    except junit.Unreadable as error:
        return _result(step, _fault(step, ran) or str(error), ran.output)
    fault = _fault(step, ran) or (None if runners.ran_a_test(tests, ran.apart) else "no test ran")
    result = _result(step, fault or _unfinished(tree, step, tests, ran), ran.output)
    result.tests, result.summary = tests, runners.summary(tests, ran.apart)
    return result


def _unfinished(tree: Worktree, step: Step, tests: dict[str, TestStatus] | None, ran: Ran) -> str | None:
    """Returns a failure message if the step's command ends in a test file, and not all of that file's tests ran."""
    if "--test-" in step.command.replace("--test-reporter", ""):  # Such options select only some tests.
        return None
    source = _source(tree, step)
    return suites.UNFINISHED if source and runners.stopped_midway(source, tests, ran.apart) else None


def _source(tree: Worktree, step: Step) -> str:
    """Returns the text of the file that the last word of the step's command names, or an empty string."""
    return tree.box.there(_start_of, tree.path, step.command.split()[-1].partition("::")[0])


def _start_of(folder: Path, name: str) -> str:
    with untrusted.opened(folder, name) as file:
        return file.read(limits.INPUT_FILE).decode(errors="replace") if file else ""


def _fetch(tree: Worktree, step: Step, url: str, timeout: float) -> tuple[str | None, str]:
    ran = tree.run([tree.python, "-I", "-S", "-c", _FETCH, url, str(limits.OUTPUT - 10)], timeout)
    if ran.status != 0:
        return f"no answer: {ran.ending if ran.status is None else ran.output.strip()}", ""
    status, _, text = ran.stdout.partition("\n")
    return expectations.unmet(step, int(status), text), text
