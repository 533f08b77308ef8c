"""Detects thrash in an agent's events. Signals are early signs for the operator; an alarm nudges the agent."""

from cockpit.rules.thrash.detector import Alarm, Detector, Thresholds, nudge

__all__ = ["Alarm", "Detector", "Thresholds", "nudge"]
