"""How a backlog's time and cost grow with its length. Names on the command line choose measurements."""

import time

from engine import idle_share, main, report

from support import backlog
from support.project import Project

SUITE = '[checks]\ntests = "sleep 1; for test in tests/test_*.sh; do sh $test || exit; done"\n'


def seconds_to_ship(folder, tasks, parallel, run):
    """From the moment at which every plan is approved with `--ship`, until `run --until-idle` returns."""
    project = Project(folder / f"{tasks}-of-{parallel}", backlog.parallel(parallel) + SUITE)
    backlog.slow(project, run, run)
    backlog.run_until_idle(project)  # The loops that fire once a day do so now, and not while the clock runs.
    ids = backlog.add_approved(project, [f"f{number}" for number in range(tasks)], "--ship")
    started = time.perf_counter()
    backlog.run_until_idle(project)
    seconds = time.perf_counter() - started
    assert {project.state(id) for id in ids} == {"shipped"}, project.story()
    return seconds


def side_by_side(folder, tasks, run, target):
    one, many = (seconds_to_ship(folder, number, tasks, run) for number in (1, tasks))
    report(
        f"{tasks} tasks with runs of {run} s, to one", target, many / one, f"{many:.1f} s against {one:.1f} s"
    )


def six(folder):
    side_by_side(folder, 6, run=2, target=1.6)


def twenty_four(folder):
    side_by_side(folder, 24, run=10, target=2.5)


def ten_tasks(folder, files, builder):
    """Returns the builds, evaluations and ship decisions that ten tasks take, with the default `parallel`."""
    project = Project(folder, "ahead = 100", files=files)
    project.script(builder=builder)
    ids = backlog.add_approved(project, [f"f{number}" for number in range(10)])
    decisions = backlog.ship_all(project)
    assert {project.state(id) for id in ids} == {"shipped"}, project.story()
    return len(project.prompts("builder")), len(project.prompts("evaluator")), decisions


def changelog(folder):
    files = {"CHANGELOG.md": backlog.CHANGELOG}
    builds, evaluations, _ = ten_tasks(folder / "changelog", files, backlog.ADD_A_CHANGELOG_LINE)
    detail = f"{builds} builds, {evaluations} evaluations"
    report("runs for ten tasks that share a changelog, to 20", 1, (builds + evaluations) / 20, detail)


def one_line(folder):
    builds, _, decisions = ten_tasks(folder / "one-line", {"list.sh": "echo\n"}, backlog.EDIT_THE_ONE_LINE)
    detail = f"{builds} builds, {decisions} ship decisions"
    report(
        "builds or decisions for ten tasks that edit one line, to 10", 2, max(builds, decisions) / 10, detail
    )


def blocked(folder):
    project = Project(folder / "blocked", "ahead = 100", files={"CHANGELOG.md": backlog.CHANGELOG})
    project.script(builder=backlog.ADD_A_CHANGELOG_LINE)
    (project.root / "CHANGELOG.md").write_text("The operator's own edit\n")
    ids = backlog.add_approved(project, [f"f{number}" for number in range(20)], "--ship")
    backlog.run_until_idle(project)
    assert {project.state(id) for id in ids} == {"ship-review"}, project.story()
    share, detail = idle_share(project, seconds=30)
    report("the supervisor with 20 blocked candidates, to 0.5% of a core", 1, share / 0.005, detail)


if __name__ == "__main__":
    main(six, twenty_four, changelog, one_line, blocked)
