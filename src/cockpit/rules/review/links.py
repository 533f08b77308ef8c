"""No new dangling relative link in Markdown."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from cockpit.rules.review.facts import Facts


def faults(facts: Facts) -> list[str]:
    found = []
    for change in facts.changes:
        if change.path.lower().endswith((".md", ".markdown")) and change.kind != "deleted":
            # The whole page is parsed, since only that tells a link from an example in a code block.
            added, removed = "\n".join(change.added), "\n".join(change.removed)
            for link in dict.fromkeys(_links(facts.read(change.path))):
                target = link.partition("#")[0].partition("?")[0]
                is_new = any(added.count(form) > removed.count(form) for form in (link, unquote(link)))
                if is_new and target and ":" not in target and not target.startswith("/"):
                    path = posixpath.normpath(posixpath.join(posixpath.dirname(change.path), unquote(target)))
                    # Above the root, only a page of the forge can be meant, such as ../../issues.
                    forge = path.startswith("../") and "." not in posixpath.basename(path)
                    if not forge and path != "." and (path.startswith("..") or not facts.exists(path)):
                        found.append(f"{change.path} links to {unquote(target)}, which does not exist")
    return found


def _links(markdown: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    for block in MarkdownIt().parse(markdown):
        for token in block.children or []:
            if link := token.attrs.get("href") or token.attrs.get("src"):
                yield str(link)
