"""Ways to break a file on purpose, to see that a check notices."""

import re

SPOILT = """}{ )( ][ "' this file was spoilt on purpose\n"""  # valid in no language

# Each assertion still calls what it called, so one that has been turned into a no-op stays green.
_PYTHON = (
    (r"(?m)^(\s*self\.assert(?:Equal|Is)\()", r"\1object(), "),
    (r"(?m)^(\s*assert )(?!.* (?:or|if) )", r"\1False and "),
)
_JAVASCRIPT = (
    (
        r"(?m)^(\s*(?:assert|t|st)\.(?:is|equals?|strictEqual|deepEqual|deepStrictEqual)\()",
        r"\1{ wrong: 1 }, ",
    ),
    (r"(?m)^(\s*expect\(.*\)\.(?:toBe|toEqual|toStrictEqual|to(?:\.deep)?\.equal)\()", r"\1{ wrong: 1 }, "),
)


def with_false_assertions(path: str, source: str) -> str | None:
    """A test file that still loads and runs, and must fail. None if it has no assertion that is known here."""
    is_javascript = re.search(r"\.[cm]?[jt]sx?$", path)
    broken = source
    for pattern, replacement in _PYTHON if path.endswith(".py") else _JAVASCRIPT if is_javascript else ():
        broken = re.sub(pattern, replacement, broken)
    return None if broken == source else broken
