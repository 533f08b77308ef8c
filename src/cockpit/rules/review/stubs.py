"""No hidden stubs: unfinished work is declared, cites its follow-up, and says why it is empty."""

import re

from cockpit.model.text import one_line
from cockpit.rules.paths import DOCS, TESTS, matches
from cockpit.rules.review.facts import Facts, new_lines

_MARKER = re.compile(
    r"(?:#|//|/\*|<!--|--|^\s*\*)\s*(?:TODO|FIXME|STUB)\b|\braise NotImplementedError\b|\b(?:todo|unimplemented)!"
    r"|(?:Error|panic)\(\s*[\"'`](?i:not (?:yet )?implemented|todo)"
)


def faults(facts: Facts) -> list[str]:
    unfinished = {artifact.path: artifact for artifact in facts.artifacts if artifact.state != "working"}
    found = [
        f"{path} is listed as {artifact.state} but cites no `follow_up`"
        for path, artifact in unfinished.items()
        if not artifact.follow_up.strip()
    ]
    for change in facts.changes:
        if matches(DOCS, change.path) or matches(TESTS, change.path):
            continue
        lines = new_lines(change)
        abstract = sum("@abstractmethod" in line or "@abc.abstractmethod" in line for line in lines)
        marked = [
            line for line in lines if _MARKER.search(line) and not (abstract and "NotImplemented" in line)
        ]
        artifact = unfinished.get(change.path)
        if marked and artifact is None:
            found.append(
                f"{change.path} adds a stub marker (`{one_line(marked[0], 80)}`); finish the work, or list the "
                "file under `artifacts` as a stub with a `follow_up`"
            )
        elif artifact and artifact.state == "stub" and not any(map(_explains, marked)):
            found.append(f"the stub in {change.path} must tell whoever reaches it why it is empty")
    return found


def _explains(line: str) -> bool:
    return len(re.findall(r"\w+", _MARKER.split(line)[-1])) >= 2
