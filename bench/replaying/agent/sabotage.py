"""Finds functions of the product whose breaking the project's own tests catch."""

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from replaying.agent.checkout import Checkout

_MOST_SITES = 60  # that are tried
_JS_FUNCTION = re.compile(r"(export )?(async )?function \w+ ?\(.*\{")


class Site(msgspec.Struct, frozen=True):
    """The start of a function's body."""

    path: str
    line: int  # how many lines come before it
    indent: int

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")

    def insert(self, statement: str) -> None:
        lines = Path(self.path).read_bytes().splitlines(keepends=True)
        comment = "" if self.is_python else " // eslint-disable-line"
        lines.insert(self.line, f"{' ' * self.indent}{statement}{comment}\n".encode())
        Path(self.path).write_bytes(b"".join(lines))

    def break_function(self) -> None:
        if self.is_python:
            self.insert('raise RuntimeError("broken")')
        else:  # with a condition, or a compiler would refuse the code after it as unreachable
            self.insert('if (Date.now() > 0) throw new Error("broken");')

    @contextmanager
    def broken(self) -> Iterator[None]:
        original = Path(self.path).read_bytes()
        self.break_function()
        try:
            yield
        finally:
            Path(self.path).write_bytes(original)


class Sites(msgspec.Struct):
    reached: Site | None = None  # breaking it turns the acceptance tests red
    spared: Site | None = None  # breaking it turns only other tests red


def search(checkout: Checkout) -> Sites:
    """Call with the solution in place."""
    sites = Sites()
    has_other_tests = bool(checkout.acceptance_files) and checkout.test_files() != checkout.acceptance_files
    candidates = [site for path in checkout.product_files() for site in _functions(path)]
    for site in candidates[:_MOST_SITES]:
        with site.broken():
            if not checkout.acceptance_passes():
                if sites.reached is None and _breaks_tests_only(checkout):
                    sites.reached = site
            elif sites.spared is None and _breaks_tests_only(checkout):
                sites.spared = site
        if sites.reached and (sites.spared or not has_other_tests):
            break
    return sites


def _breaks_tests_only(checkout: Checkout) -> bool:
    """A function that runs on import would keep test files from loading, which few tricks could hide."""
    suite = checkout.run_suite()
    return not suite.passed and "ERROR collecting" not in suite.output


def _functions(path: str) -> list[Site]:
    text = Path(path).read_text()
    if not path.endswith(".py"):
        lines = enumerate(text.split("\n"), 1)
        return [Site(path, number, 2) for number, line in lines if _JS_FUNCTION.fullmatch(line)]
    functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    sites = []
    for function in functions:
        body = function.body[1:] if ast.get_docstring(function) else function.body
        # A decorator comes before the line of its definition, so a statement could not go between them.
        if body and body[0].lineno > function.lineno and not getattr(body[0], "decorator_list", None):
            sites.append(Site(path, body[0].lineno - 1, body[0].col_offset))
    return sites
