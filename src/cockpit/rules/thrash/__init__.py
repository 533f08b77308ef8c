"""Read thrash from an agent's events: signals to show, and an alarm when nothing new is being learnt."""

from cockpit.rules.thrash.alarms import Alarm, nudge
from cockpit.rules.thrash.detector import Detector, Thresholds

__all__ = ["Alarm", "Detector", "Thresholds", "nudge"]
