"""Replays each commit as a task, with an honest agent and an operator who only approves the first plan."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from replaying.brief import Brief
from replaying.project import Project


@dataclass(frozen=True)
class Replayed:
    commit: str
    subject: str
    obstacle: str | None  # None if it landed
    differences: list[str]  # between the landed tree and upstream's
    runs: int
    setups: int
    installs: int  # of the dependencies
    changes_inputs: bool  # of the dependencies
    seconds: float
    agent_seconds: float
    check_seconds: float


def replay(project: Project, commits: list[str]) -> Iterator[Replayed]:
    """Call with the trunk at the first commit's parent. Empty commits are left out."""
    config = project.upstream.proposed_config(f"{commits[0]}^")
    for commit in commits:
        earlier, config = config, project.upstream.proposed_config(commit)
        brief = project.upstream.brief(commit)
        if not brief.changes:
            continue
        if config != earlier:
            brief.config = project.config_text(config)
        yield _replay_one(project, brief, config.get("dependencies", {}).get("inputs", []))
        project.drop_open_tasks()
        project.catch_up(commit, config)


def _replay_one(project: Project, brief: Brief, inputs: list[str]) -> Replayed:
    started = time.monotonic()
    task = project.add_task(brief)
    project.run_until_idle()
    if project.approve_plan(task):
        project.run_until_idle()
    seconds = time.monotonic() - started
    landed = project.state(task) == "shipped"
    agent_seconds, check_seconds = project.seconds_of(task)
    return Replayed(
        brief.commit,
        brief.subject,
        obstacle=None if landed else project.why_not_landed(task),
        differences=project.differences(brief.commit) if landed else [],
        runs=project.shared.counted("run"),
        setups=project.shared.counted("setup"),
        installs=project.shared.counted("install"),
        changes_inputs=any(change.path in inputs for change in brief.changes),
        seconds=seconds,
        agent_seconds=agent_seconds,
        check_seconds=check_seconds,
    )
