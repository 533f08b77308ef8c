"""Failures that reach the operator as one line."""


class Refused(Exception):
    """The action failed or is not allowed now. The message names the next step."""

    exit_status = 1


class BadInput(Refused):
    """Wrong usage, or a file that cannot be understood."""

    exit_status = 2


class Unavailable(Refused):
    """A box, a setup or a service did not start, so nothing could be judged."""


class NoWorker(Refused):
    """The cluster cannot be used now. Nothing is wrong with the work, which waits."""


class WorkerLost(Refused):
    """A worker died or was cut off, with the boxes that it held."""
