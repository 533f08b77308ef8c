"""What may be put to the operator, and what may be sent back to an agent."""

import re

from cockpit.model.results import Build

TOPICS = ("priority", "business", "taste", "bypass", "authority", "information")


def objection(question: Build) -> str | None:
    if question.about in TOPICS and question.proposal.strip():
        return None
    return (
        f"A question for the operator needs `about` (one of {', '.join(TOPICS)}) and `proposal`, the answer "
        "that you recommend. If it is none of those, it is yours to settle: decide, and go on."
    )


def is_no_answer(answer: str) -> bool:
    """An agent that is told to decide has been told nothing, so it gets the proposed answer."""
    plain = " ".join(re.findall(r"[a-z]+", answer.lower().replace("'", "")))
    return plain in ("you decide", "you choose", "your call", "up to you", "whatever", "i dont know", "idk")


def is_assent(answer: str) -> bool:
    """A yes with no condition attached."""
    word = r"yes|yep|y|ok|okay|sure|fine|please|go (ahead|on)|(allow|approve|strike|do)( it| them)?|allowed|approved"
    return bool(re.fullmatch(rf"(?i)\W*(({word})\b\W*)+", answer))


def is_refusal(answer: str) -> bool:
    return bool(
        re.match(r"(?i)\W*(no|nope|never|stop|enough|deny|denied|reject|cancel|don'?t|do not)\b", answer)
    )


def excepted_rows(answer: str) -> list[str] | None:
    """The rows in "go" or "go except 2, 3.1". None for any other answer."""
    match = re.fullmatch(r"(?i)go\W*(?:except\s+(?:rows?\s+)?(\d(?:[\d\s,.]|and)*))?", answer.strip())
    return re.findall(r"\d+(?:\.\d+)?", match[1] or "") if match else None
