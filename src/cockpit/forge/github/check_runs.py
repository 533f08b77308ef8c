"""Chooses which of a commit's check runs count. GitHub keeps every one, whatever started it or came after it."""

from collections.abc import Sequence

from cockpit.forge.github.replies import CheckRun, CommitStatus, WorkflowRun


def is_from_actions(run: CheckRun) -> bool:
    return run.app is not None and run.app.slug == "github-actions"


def of_a_landing(
    runs: Sequence[CheckRun], workflows: Sequence[WorkflowRun], trunk: str
) -> tuple[list[CheckRun], list[WorkflowRun]]:
    """Leaves out Dependabot, scheduled jobs and the like, which GitHub attaches to whatever is the trunk's tip."""
    kept = [
        one
        for one in workflows
        if one.event == "merge_group" or (one.event == "push" and one.head_branch == trunk)
    ]
    suites = {one.check_suite_id for one in kept}

    def counts(run: CheckRun) -> bool:
        if is_from_actions(run):
            return _suite(run) in suites
        return run.app is None or run.app.slug != "dependabot"

    return list(filter(counts, runs)), kept


def current(runs: Sequence[CheckRun], workflows: Sequence[WorkflowRun]) -> list[CheckRun]:
    """Keeps the newest check of each name, workflow and event, as `gh pr checks` does.

    A cancelled workflow run that has a replacement is left out whole, since its jobs may have other names (a matrix
    that was never expanded), and a job that sums up the others fails when they are cancelled.
    """
    by_suite = {one.check_suite_id: one for one in workflows}
    reported = {_suite(run) for run in runs}
    replaced = {
        one.workflow_id
        for one in workflows
        if one.conclusion not in ("cancelled", "skipped")
        and (one.check_suite_id in reported or one.status != "completed")
    }
    newest: dict[object, list[CheckRun]] = {}
    for run in sorted(runs, key=_suite):
        workflow = by_suite.get(_suite(run))
        if workflow and workflow.conclusion == "cancelled" and workflow.workflow_id in replaced:
            continue
        source = (workflow.workflow_id, workflow.event) if workflow else run.app and run.app.slug
        # Two jobs of one workflow run may share a name, and neither replaces the other.
        twins = [other for other in newest.get((source, run.name), []) if _suite(other) == _suite(run)]
        newest[source, run.name] = [*twins, run]
    return [run for twins in newest.values() for run in twins]


def still_to_come(runs: Sequence[CheckRun], workflows: Sequence[WorkflowRun]) -> list[CommitStatus]:
    """Returns a pending status for each workflow run that is under way, but whose next job has no check run yet."""
    running = {_suite(run) for run in runs if run.conclusion is None}
    silent = [one for one in workflows if one.status != "completed" and one.check_suite_id not in running]
    return [CommitStatus(one.name or "a workflow", "pending") for one in silent]


def _suite(run: CheckRun) -> int:
    return run.check_suite.id if run.check_suite else 0
