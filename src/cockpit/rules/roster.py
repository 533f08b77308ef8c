"""Lists a result for each of the daily checks, and finds rule documents that cite a check which does not exist."""

import re
from collections.abc import Collection, Mapping, Sequence

from cockpit.model.evidence import Result

_CITED = re.compile(r"[\[(]check: *`?([\w.:-]+)`?[\])]|`checks\.([\w:-]+)`|\b[Tt]he `([\w.:-]+)` check\b")


def roll_call(roster: Sequence[str], ran: Mapping[str, Result], why_not: str) -> list[Result]:
    return [ran.get(name) or Result(name, "unknown", why_not) for name in roster]


def dangling(path: str, text: str, checks: Collection[str]) -> list[str]:
    return [
        f"{path}:{number} cites the check {name}, which does not exist"
        for number, line in enumerate(text.splitlines(), 1)
        for name in map("".join, _CITED.findall(line))
        if name not in checks
    ]
