"""When a loop's cadence next calls for a fire."""

from datetime import datetime

from cockpit.config.schema import Loop
from cockpit.model.clock import DAY
from cockpit.model.records import LoopState

DOUBLINGS = 3  # the most times that a loop's interval doubles while it finds no work


def next_fire(loop: Loop, state: LoopState, now: float) -> float:
    """Returns when the loop is next due, which may be in the past. Several missed fires are made up by one."""
    if loop.cron:
        return after(loop, min(state.last or state.since or now, now))
    if state.last is None or state.last > now + 60:  # never fired, or the clock was set back
        return now
    every = loop.every or DAY
    return state.last + min(every * 2.0 ** min(state.idle, DOUBLINGS), max(every, DAY))


def after(loop: Loop, moment: float) -> float:
    """Returns the loop's first scheduled time after `moment`, without the longer wait of an idle loop."""
    if not loop.cron:
        return moment + (loop.every or DAY)
    from cronsim import CronSim

    return next(CronSim(loop.cron, datetime.fromtimestamp(moment))).timestamp()


def rest_until(state: LoopState, now: float) -> float:
    """Returns until when a loop must wait because errors in cockpit ended its last fires, or 0 if it need not."""
    if not state.failures or state.last is None or state.last > now:
        return 0
    return state.last + min(2.0 ** (state.failures - 1) - 1, 600)
