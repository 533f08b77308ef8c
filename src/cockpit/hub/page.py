"""The digest as a page, for a terminal or as Markdown."""

import re
import shlex
from collections.abc import Callable

from cockpit.hub.digest import Ask, Digest, Part
from cockpit.model.clock import day_of, short_stamp
from cockpit.model.results import Proposal
from cockpit.model.text import duration, one_line

Quote = Callable[[str], str]
WIDTH = 700  # characters of one line; the whole of a note fits


def text(digest: Digest) -> str:
    return _page(digest, lambda words: one_line(words, WIDTH), "{}", "── {} ──")


def markdown(digest: Digest) -> str:
    return _page(digest, _inert, "# {}", "## {}")


def _inert(words: str) -> str:
    """Outside text can make no link, image, tag or mention."""
    escaped = re.sub(r"([\\`*_\[\]<>&|~#$])", r"\\\1", one_line(words, WIDTH))
    return re.sub(r"(@|:(?=//)|\bwww(?=\.))", "\\1\u200b", escaped)


def _page(digest: Digest, quote: Quote, title: str, heading: str) -> str:
    blocks = [title.format(f"Digest of {day_of(digest.at)}, since {short_stamp(digest.since)}")]
    if not digest.has_news:
        return f"{blocks[0]}\n\nNothing waits for you, nothing was spent, and nothing moved.\n"
    blocks.append(heading.format("Decisions"))
    blocks.append("\n".join(_ask(digest, ask, quote) for ask in digest.asks) or "Nothing waits for you.")
    if any(not ask.alone for ask in digest.asks):
        command = f"cockpit digest go --hash {digest.hash}"
        blocks.append(f"To approve them: `{command}`. To leave some open: `go except 1, 2.1`.")
    for part in digest.projects:
        level = "unknown" if part.level is None else f"L{part.level}"
        blocks += [heading.format(f"{quote(part.name)} ({level})"), _part(part, quote)]
    return "\n\n".join(blocks) + "\n"


def _ask(digest: Digest, ask: Ask, quote: Quote) -> str:
    one, indent = ask.decision, " " * (len(str(ask.number)) + 2)
    name = f"{quote(ask.project)} " * (len(digest.projects) > 1) + one.id
    waited = duration(max(digest.at - one.at, 1))
    there = f"-C {one_line(shlex.quote(ask.path), WIDTH)} " * (len(digest.projects) > 1)
    means = (
        f"Not answered by “go”: read `cockpit {there}inbox {one.id}`." if ask.alone else quote(one.proposal)
    )
    lines = [f"{ask.number}. {name}, {one.kind}, waiting {waited}: {quote(one.title)} → {means}"]
    lines += [f"{indent}- {ask.number}.{row.id} {quote(_row(row.proposal))}" for row in one.rows]
    return "\n".join(lines)


def _row(proposal: Proposal) -> str:
    """With the words or the command that approving it would add."""
    if proposal.text.strip() in proposal.title:
        return proposal.title
    return proposal.text if proposal.kind == "part" else f"{one_line(proposal.title, 60)}: {proposal.text}"


def _part(part: Part, quote: Quote) -> str:
    lines = [*(f"Gate: {line}" for line in part.gates), *(f"Blocker: {line}" for line in part.blockers)]
    if part.level is not None:
        lines += [f"Spend: {part.spend or 'none'}", f"Movement: {'; '.join(part.movement) or 'none'}"]
    return "\n".join(f"- {quote(line)}" for line in lines)
