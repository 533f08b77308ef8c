"""Decides which questions an agent may ask the operator, and reads the operator's answers as yes or no."""

import re

from cockpit.model.results import Build

TOPICS = ("priority", "business", "taste", "bypass", "authority", "information")

_YES = "yes|yep|yeah|y|ok|okay|sure|fine|please|go (ahead|on)|(allow|approve|do)( it| them)?|allowed|approved"
_NO = "no( thanks| thank you)?|nope|nah|n|never|stop|deny|denied|reject(ed| it)?|cancel|(don'?t|do not)( do it)?"
DROP = "drop( it| the task)?"


def objection(question: Build) -> str | None:
    if question.about in TOPICS and question.proposal.strip():
        return None
    return (
        f"A question for the operator needs `about` (one of {', '.join(TOPICS)}) and `proposal`, the answer "
        "that you recommend. If it is none of those, it is yours to settle: decide, and go on."
    )


def leaves_it_to_cockpit(answer: str) -> bool:
    """Whether the answer only says "you decide". The agent then gets its own proposal as the answer."""
    plain = " ".join(re.findall(r"[a-z]+", answer.lower().replace("'", "")))
    return plain in ("you decide", "you choose", "your call", "up to you", "whatever", "i dont know", "idk")


def is_assent(answer: str, also: str) -> bool:
    """Whether the answer is a yes with no condition. `also` is a regex of more phrases that count as yes."""
    return _consists_of(f"{_YES}|{also}", answer)


def has_reservation(answer: str) -> bool:
    return bool(re.search(r"(?i)\b(but|keep|not|no|if|unless|first|again|instead)\b|n['’]t\b", answer))


def is_dissent(answer: str, *, drops: bool) -> bool:
    """Whether the answer is a bare no. `drops` says that rejecting drops the task, so "drop it" is a no too."""
    return _consists_of(f"{_NO}|{DROP}" if drops else _NO, answer)


def opens_with_yes(answer: str) -> bool:
    return bool(re.match(r"(?i)\W*(yes|yep|yeah|drop (it|the task))\b", answer))


def opens_with_no(answer: str) -> bool:
    """Matches "no, that is pointless", but not "no network is needed"."""
    return bool(re.match(r"(?i)\W*(no|nope)\s*[,.;:!–—-]", answer))


def is_refusal(answer: str) -> bool:
    refusals = "no|nope|never|stop|enough|deny|denied|reject|cancel|don'?t|do not|keep it"
    return bool(re.match(rf"(?i)\W*({refusals})\b", answer))


def _consists_of(phrases: str, answer: str) -> bool:
    return bool(re.fullmatch(rf"(?i)\W*(({phrases})\b\W*)+", answer))


def excepted_rows(answer: str) -> list[str] | None:
    """Returns the row ids in an answer such as "go except 2, 3.1", [] for "go", and None for any other answer."""
    match = re.fullmatch(r"(?i)go\W*(?:except\s+(?:rows?\s+)?(\d(?:[\d\s,.]|and)*))?", answer.strip())
    return re.findall(r"\d+(?:\.\d+)?", match[1] or "") if match else None
