"""Refuses a change that leaves a newly broken relative link in a Markdown file."""

import posixpath
from collections.abc import Iterator
from urllib.parse import quote, unquote

from cockpit.model.evidence import Change
from cockpit.rules.review.facts import Facts

PAGES = (".md", ".markdown")


def faults(facts: Facts) -> list[str]:
    gone = _gone(facts)
    names = {form for path in gone for name in [posixpath.basename(path)] for form in (name, quote(name))}
    pages = {path: Change(path, "changed") for path in (facts.pages_with(names) if names else [])}
    pages |= {change.path: change for change in facts.changes if change.path.lower().endswith(PAGES)}
    # A link that was already broken before its page was renamed does not count as new.
    dead_before = {
        link
        for page in pages.values()
        if page.kind == "deleted"
        for link in _links("\n".join(page.removed))
        if (path := _target(page.path, link)) and path not in gone and not _exists(facts, path)
    }
    found = []
    for page in pages.values():
        added, removed = "\n".join(page.added), "\n".join(page.removed)
        # The whole page is parsed, since only that tells a link from an example in a code block.
        for link in dict.fromkeys(_links(facts.read(page.path)) if page.kind != "deleted" else []):
            is_new = any(added.count(form) > removed.count(form) for form in (link, unquote(link)))
            path = _target(page.path, link)
            if path and (path in gone or (is_new and link not in dead_before and not _exists(facts, path))):
                found.append(f"{page.path} links to {unquote(_address(link))}, which does not exist")
    return found


def _gone(facts: Facts) -> set[str]:
    files = {change.path for change in facts.changes if change.kind == "deleted"}
    folders = {path[:end] for path in files for end, letter in enumerate(path) if letter == "/"}
    return files | {path for path in folders if not facts.exists(path)}


def _address(link: str) -> str:
    return link.partition("#")[0].partition("?")[0]


def _target(page: str, link: str) -> str | None:
    """Returns the path in the repository to which a link leads, or None if it leads elsewhere."""
    address = _address(link)
    if not address or ":" in address or address.startswith("/"):
        return None
    path = posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(address)))
    # A link that climbs out of the repository and has no suffix, such as ../../issues, is to a page on GitHub.
    forge = path.startswith("../") and "." not in posixpath.basename(path)
    return None if forge or path == "." else path


def _exists(facts: Facts, path: str) -> bool:
    return not path.startswith("..") and facts.exists(path)


def _links(markdown: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    for block in MarkdownIt().parse(markdown):
        for token in block.children or []:
            if link := token.attrs.get("href") or token.attrs.get("src"):
                yield str(link)
