"""Finds what the writer of a comment typed, among the quotations and signatures that phones and mail programs add.

The libraries for this guess generously at signatures. Here a dropped line could be a condition on an approval,
so only what is certain is dropped, and the rest is left to make the reply unreadable.
"""

import re

from cockpit.rules import questions

_PLAIN = str.maketrans("‘’“”„«»\u00a0\u202f", '\'\'"""""  ', "\r\u200b\u200e\u200f\u2060\ufeff")
# Outlook and Samsung's mail put no mark before the lines of the earlier message, only a header above them.
_EARLIER_MESSAGE = re.compile(r"(?ims)^(-+ ?original message ?-+|(_{10,}\s*)?from: [^\n]*\n(sent|date): ).*")
# This is the line above a quotation, such as "On 2 Jan 2027, cockpit wrote:". Gmail wraps it.
_ATTRIBUTION = re.compile(
    r"(?m)^((On|Am|Le|El) [^\n]*\b20\d\d\b[^\n]*\n[^\n]*|[^\n]*(\S@\S[^\n]*| wrote)): *\n(?=\s*>)"
)
# Fewer words count here than in a signature, since a login or a date may hold "first" or "no".
_CONDITION = re.compile(r"(?i)(?<![\w-])(except|but|not|if|unless|only|without|skip|\w+n't)(?![\w-])")
_QUOTED = re.compile(r"(?m)^ *>.*$")
_FENCE = re.compile(r"(?m)^ *```\w* *$")
_SIGNATURE = re.compile(r"(?ms)^-- ?$.*")
_MAIL_PROGRAM = re.compile(
    r"(?im)^(sent (from|with|via) (my )?[\w .]{1,40}|get outlook for \w+( ?<\S+>)?"
    r"|von meinem [\w ]{1,30} gesendet|envoyé de mon \w+|enviado desde mi \w+) *$"
)
_SIGN_OFF = re.compile(
    r"(?m)^(?i:thanks|thank you|cheers|best|((best|kind) )?regards)[,.!]? *(\n+( ?[A-Z][^\W\d]*\.?){1,3})?\s*\Z"
)


def of(comment: str) -> str:
    text = _EARLIER_MESSAGE.sub("", comment.translate(_PLAIN))
    text = _ATTRIBUTION.sub(_unless_typed, text)
    for added in (_QUOTED, _FENCE):
        text = added.sub("", text)
    text = _SIGNATURE.sub(lambda found: found[0] if "except" in found[0].lower() else "", text)
    for added in (_MAIL_PROGRAM, _SIGN_OFF):
        text = added.sub(_unless_a_condition, text)
    return text.strip()


def _unless_typed(attribution: re.Match[str]) -> str:
    """People introduce a quotation too, as in "except what you wrote:". A program's line has a date, or only a name."""
    words = re.sub(r"\S+@\S+", "", attribution[0])
    has_the_form = re.search(r"\d\d", words) or len(words.split()) <= 3
    return "" if has_the_form and not _CONDITION.search(words) else attribution[0]


def _unless_a_condition(found: re.Match[str]) -> str:
    return found[0] if questions.has_reservation(found[0]) or "except" in found[0].lower() else ""
