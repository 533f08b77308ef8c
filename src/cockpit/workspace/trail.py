"""How long work reports to the fire that asked for it."""


class Trail:
    """This base class is silent. `RunningFire` writes to the fire's log and record."""

    def note(self, topic: str, text: str) -> None:
        """Add a line to the audit trail."""

    def doing(self, text: str) -> None:
        """Say what is under way."""

    def first_time(self, what: str) -> bool:
        """Returns False if the same fire has asked about `what` before."""
        return True

    def pulse(self) -> None:
        """Called several times a second while waiting; raises if the work must stop."""


SILENT = Trail()
