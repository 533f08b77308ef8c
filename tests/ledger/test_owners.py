"""Every stored fact is declared once and written by one module, and all SQL is in the ledger's package."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import cockpit

SOURCE = Path(cockpit.__file__).parent
MODULES = {
    path: ast.parse(path.read_text()) for path in SOURCE.rglob("*.py") if "demo/sample-" not in str(path)
}


def declarations():
    for path, module in MODULES.items():
        for node in module.body:
            if isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("Fact("):
                yield path, node.targets[0].id, ast.unparse(node.value.args[0])


def test_no_two_facts_share_a_name_and_none_is_declared_in_passing():
    names = [name for _, _, name in declarations()]
    calls = sum(len(re.findall(r"\bFact\(", path.read_text())) for path in MODULES if path.name != "facts.py")
    assert len(names) == len(set(names)) == calls > 40


def test_one_module_writes_each_fact():
    writers = defaultdict(set)
    for owner, constant, name in declarations():
        for path in [owner] if constant.startswith("_") else MODULES:
            if re.search(rf"\b{constant}(\.of\(.*?\))?\.(set|forget)\(", path.read_text()):
                writers[name].add(path.name)
    assert len(writers) > 30 and {name: paths for name, paths in writers.items() if len(paths) > 1} == {}


def test_sql_for_the_ledger_is_only_in_its_package():
    sql = re.compile(
        r"\b(SELECT|INSERT INTO|DELETE FROM|json_extract|GLOB|IS NOT NULL)\b|ledger\.(db\.|rows\()"
    )
    outside = [path.relative_to(SOURCE) for path in MODULES if sql.search(path.read_text())]
    # opencode keeps its own usage in a database of its own.
    assert [path.name for path in outside if path.parts[0] != "ledger"] == ["opencode.py"]
