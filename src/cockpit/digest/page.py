"""Formats the digest as plain text or as Markdown."""

import shlex
from collections.abc import Callable

from cockpit.digest.contents import Digest, Pending, ProjectNews
from cockpit.ledger.facts import Fact
from cockpit.model.clock import day_of, short_stamp
from cockpit.model.effects import TakeProposal
from cockpit.model.inert import literal
from cockpit.model.results import Proposal
from cockpit.model.text import duration, fenced, one_line

Quote = Callable[[str], str]
WIDTH = 700  # The most characters in one item. The longest note that a sweep proposes for the memory fits.

FOR_ONE_DECISION = (
    "For one decision: `approve ID HASH`, `answer ID HASH your words` or `reject ID HASH your reason`."
)

AS_TEXT = Fact("digest-text", str)  # The latest digest as plain text, for notifications.


def text(digest: Digest) -> str:
    return _joined(sections(digest), "{}", "── {} ──")


def markdown(digest: Digest, *, for_replies: bool = False) -> str:
    """With `for_replies`, the page says how to answer with a comment, and not with a command."""
    page = sections(digest, quote=as_markdown)
    if for_replies and digest.asks:
        page[1] = "Decisions", decisions_for_replies(digest)
    return _joined(page, "# {}", "## {}")


def decisions_for_replies(digest: Digest) -> str:
    """Returns the open decisions as Markdown, with the replies that answer them."""
    lines = []
    for ask in digest.asks:
        one, indent = ask.decision, _indent(ask)
        lines.append(_decision_lines(digest, ask, as_markdown))
        is_asked_by_an_agent = isinstance(one.effect, TakeProposal) and one.effect.from_agent
        if is_asked_by_an_agent and _plain(one.detail) not in one.title:
            lines.append(f"{indent}- In full: {as_markdown(one.detail)}")
        # The hash of a risky decision stands for having read its evidence, which is not posted.
        if not ask.alone:
            lines.append(f"{indent}- `approve {one.id} {one.hash}`")
    blocks = ["\n".join(lines)]
    if any(not ask.alone for ask in digest.asks):
        # GitHub gives a code block a button that copies it, which spares typing the hash on a phone.
        blocks += [
            "To approve them, reply with this. To leave some open, add `except 1, 2.1`.",
            fenced(f"go {digest.hash}"),
        ]
    return "\n\n".join([*blocks, FOR_ONE_DECISION])


def as_markdown(words: str) -> str:
    return literal(_plain(words))


def _indent(ask: Pending) -> str:
    return " " * (len(str(ask.number)) + 2)


def _plain(words: str) -> str:
    return one_line(words, WIDTH)


def sections(digest: Digest, how_to_answer: str = "", quote: Quote = _plain) -> list[tuple[str, str]]:
    """Returns each heading with its text. The first heading is the page's title."""
    title = f"Digest of {day_of(digest.at)}, since {short_stamp(digest.since)}"
    if not digest.has_news:
        return [(title, "Nothing waits for you, nothing was spent, and nothing moved.")]
    asks = "\n".join(_decision_lines(digest, ask, quote) for ask in digest.asks) or "Nothing waits for you."
    if any(not ask.alone for ask in digest.asks):
        go = _command(digest, digest.path, f"digest go --hash {digest.hash}")
        asks += "\n\n" + (how_to_answer or f"To approve them: {go}. To leave some open: `go except 1, 2.1`.")
    return [(title, ""), ("Decisions", asks), *(_project_section(part, quote) for part in digest.projects)]


def _joined(page: list[tuple[str, str]], title: str, heading: str) -> str:
    blocks = []
    for number, (name, body) in enumerate(page):
        blocks += [(heading if number else title).format(name), body]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _command(digest: Digest, path: str, words: str) -> str:
    there = f"-C {_plain(shlex.quote(path))} " if len(digest.projects) > 1 else ""
    return f"`cockpit {there}{words}`"


def _decision_lines(digest: Digest, ask: Pending, quote: Quote) -> str:
    one, indent = ask.decision, _indent(ask)
    name = f"{quote(ask.project)} {one.id}" if len(digest.projects) > 1 else one.id
    waited, reading = duration(max(digest.at - one.at, 1)), _command(digest, ask.path, f"inbox {one.id}")
    means = f"Not answered by “go”: read {reading}." if ask.alone else quote(one.proposal)
    lines = [f"{ask.number}. {name}, {one.kind}, waiting {waited}: {quote(one.title)} → {means}"]
    lines += [f"{indent}- {ask.number}.{row.id} {quote(_row(row.proposal))}" for row in one.rows]
    return "\n".join(lines)


def _row(proposal: Proposal) -> str:
    """Returns a proposal's title, with the text or the command that approving it would add."""
    if proposal.text.strip() in proposal.title:
        return proposal.title
    return proposal.text if proposal.kind == "part" else f"{one_line(proposal.title, 60)}: {proposal.text}"


def _project_section(part: ProjectNews, quote: Quote) -> tuple[str, str]:
    news = {
        "Shipped": part.shipped,
        "Failed": part.failed,
        "Under way": part.under_way,
        "Blocker": part.blockers,
        "Concern": part.concerns,
    }
    lines = [f"{label}: {line}" for label, items in news.items() for line in items]
    if part.level is not None:
        lines += [f"Spend: {part.spend or 'none'}", f"Movement: {'; '.join(part.movement) or 'none'}"]
    level = "unknown" if part.level is None else f"L{part.level}"
    return f"{quote(part.name)} ({level})", "\n".join(f"- {quote(line)}" for line in lines)
