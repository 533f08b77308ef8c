"""Breaks a file on purpose, to see that a check notices."""

import ast
import re

from cockpit.rules.runners import has_skips

SPOILT = """}{ )( ][ "' this file was spoilt on purpose\n"""  # a syntax error in any language

_EQUALS = ("assertEqual", "assertIs")
_JAVASCRIPT = re.compile(
    r"(?m)^\s*((assert|t|st)\.(is|equals?|strictEqual|deepEqual|deepStrictEqual)"
    r"|expect\(.*\)\.(toBe|toEqual|toStrictEqual|to(\.deep)?\.equal))\("
)


def with_false_assertions(path: str, source: str) -> str | None:
    """Returns a version of the test file that still runs and must fail, or None if that is not certain."""
    # Each assertion still calls its assert function, so a pass reveals that this function has been disabled.
    if path.endswith(".py"):
        return _python(source)
    if path.endswith((".sh", ".bash")):
        ends_by_itself = re.search(r"\b(exit(?! [1-9])|exec|trap|return)\b", source)
        return None if ends_by_itself else f"{source}\nexit 1\n"
    if re.search(r"\.[cm]?[jt]sx?$", path) and not has_skips(source) and _JAVASCRIPT.search(source):
        return _JAVASCRIPT.sub(r"\g<0>{ wrong: 1 }, ", source)
    return None


def _python(source: str) -> str | None:
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None
    falsified = [_falsify(statement) for test in _tests_that_run(module.body) for statement in test.body]
    return ast.unparse(module) if any(falsified) else None


def _tests_that_run(body: list[ast.stmt]) -> list[ast.FunctionDef]:
    tests = []
    for node in body:
        if isinstance(node, ast.ClassDef) and not any(map(_may_not_run, node.decorator_list)):
            tests += _tests_that_run(node.body)
        elif isinstance(node, ast.FunctionDef) and node.name.startswith("test") and not _may_not_run(node):
            tests.append(node)
        elif isinstance(node, ast.Assign | ast.Expr) and _may_not_run(node):  # it may skip the later tests
            break
    return tests


def _may_not_run(node: ast.AST) -> bool:
    names = (getattr(inner, "attr", getattr(inner, "id", "")) for inner in ast.walk(node))
    return any(map(has_skips, names))


def _falsify(statement: ast.stmt) -> bool:
    """Makes an assertion false, and returns whether the statement was one. No result equals a new `object()`."""
    unequal = ast.parse("object()", mode="eval").body
    match statement:
        case ast.Assert(test=ast.Compare(ops=[ast.Eq()]) as comparison):
            comparison.comparators = [unequal]
        case ast.Assert():
            statement.test = ast.Constant(False)
        case ast.Expr(ast.Call(func=ast.Attribute(attr=name), args=[first, _]) as call) if name in _EQUALS:
            call.args = [first, unequal]
        case _:
            return False
    return True
