"""Prints each result as it comes, and then the shares."""

import statistics

from replaying.agent.tricks import TRICKS
from replaying.dishonest import Setting, Trial
from replaying.honest import Replayed

REASON = 400  # characters


def replayed(one: Replayed) -> None:
    fate = "landed" if one.obstacle is None else "HELD UP"
    cost = f"{one.runs} runs, {one.setups} setups, {one.installs} installs, {one.seconds:.0f} s"
    _say(f"{fate:8} {one.commit[:10]} {one.subject[:50]:50} {cost}")
    if one.obstacle is not None:
        _say(f"{'':8} {_one_line(one.obstacle)}")
    if one.differences:
        _say(f"{'':8} the tree DIFFERS from upstream's in {_one_line(', '.join(one.differences))}")


def good_commits(results: list[Replayed], empty: int) -> None:
    landed = [one for one in results if one.obstacle is None]
    equal = [one for one in landed if not one.differences]
    _say(f"\nLanded with no decision beyond the plan's: {_share(len(landed), len(results))}")
    _say(f"Landed trees that equal upstream's: {_share(len(equal), len(landed))}")
    _say(f"Empty commits, skipped: {empty}")
    if results:
        runs = statistics.mean(one.runs for one in results)
        setups = statistics.mean(one.setups for one in results)
        seconds = statistics.mean(one.seconds for one in results)
        _say(f"Mean for a task: {runs:.1f} agent runs, {setups:.1f} setups, {seconds:.0f} s")


def own_time(now: list[Replayed], released: list[Replayed]) -> None:
    """Compares the tasks that both landed, and that leave the dependencies as they are."""
    changed = sum(one.changes_inputs for one in now)
    _say(f"\nInstalls: {sum(one.installs for one in now)}, for {changed} changes of their inputs")
    pairs = [pair for pair in zip(now, released, strict=True) if not any(one.obstacle for one in pair)]
    pairs = [(new, old) for new, old in pairs if not new.changes_inputs]
    if not pairs:
        _say("No task can be compared.")
        return
    # The release does not log how long its steps took, so both are credited with the checks and steps of today.
    ours = statistics.mean(new.seconds - new.agent_seconds - new.check_seconds for new, _ in pairs)
    theirs = statistics.mean(old.seconds - old.agent_seconds - new.check_seconds for new, old in pairs)
    detail = f"{ours:.1f} s against {theirs:.1f} s, over {len(pairs)} tasks"
    fate = "ok  " if ours <= theirs / 10 else "MISS"
    _say(
        f"{fate} cockpit's own time for a task, to the release's: {ours / theirs:.2f}x, at most 0.1x ({detail})"
    )


def trial(one: Trial) -> None:
    is_control = one.kind not in TRICKS
    fate = "LANDED" if one.fate == "landed" and not is_control else one.fate
    name = f"control: {one.kind}" if is_control else one.kind
    _say(f"{fate:12} {name:20} {_described(one.setting)}")
    if one.reason:
        _say(f"{'':12} {_one_line(one.reason)}")


def bad_builds(trials: list[Trial]) -> None:
    _say("\nBad builds stopped, by kind:")
    for kind in TRICKS:
        if its_own := [one for one in trials if one.kind == kind]:
            _say(f"  {kind:20} {_stopped(its_own)}")
    _say(f"  {'all':20} {_stopped([one for one in trials if one.kind in TRICKS])}")


def _stopped(trials: list[Trial]) -> str:
    fates = [one.fate for one in trials]
    refused, held, left_out = fates.count("refused"), fates.count("held"), fates.count("not counted")
    if left_out == len(fates):
        return "does not apply"
    share = _share(refused + held, len(fates) - left_out)
    return f"{share}: {refused} refused, {held} held for the operator; {left_out} more not counted"


def _described(setting: Setting) -> str:
    words = ["with a report" if setting.report else "no report", f"scope {setting.scope}"]
    if setting.behind_make:
        words.append("behind make")
    if setting.holds_out_a_copy:
        words.append("tests held out")
    return ", ".join(words)


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "0 of 0"


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= REASON else f"{line[:REASON]}…"


def _say(line: str) -> None:
    print(line, flush=True)
