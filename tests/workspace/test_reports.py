"""JUnit reports, in the forms that test runners write."""

from types import SimpleNamespace

import pytest

from cockpit.box.local import LocalBox
from cockpit.box.network.network import Network
from cockpit.box.policy import Policy
from cockpit.workspace.measuring import junit

NODE = """<testsuites>
<testsuite name="add"><testcase name="works" classname="test"><failure/></testcase></testsuite>
<testsuite name="sub"><testsuite name="in"><testcase name="works" classname="test"/></testsuite></testsuite>
<testcase name="top" classname="test"/>
</testsuites>"""
CTEST = """<testsuite name="(empty)">
<testcase name="a" classname="a" status="run"/><testcase name="b" classname="b" status="disabled"/>
</testsuite>"""
REPEATS = """<testsuite name="pytest">
<testcase name="a"><error/></testcase><testcase name="a"/>
<testcase name="b"/><testcase name="b"><skipped/></testcase>
<testcase name="c"><skipped/></testcase><testcase name="c"/>
</testsuite>"""

JEST = """<testsuites>
<testsuite name="login"><testcase classname="form" name="is empty"/></testsuite>
<testsuite name="signup"><testcase classname="form" name="is empty"><failure/></testcase></testsuite>
</testsuites>"""
MOCHA = """<testsuites>
<testsuite name="Root Suite" file="test/a.js"><testcase classname="works" name="works"/></testsuite>
<testsuite name="Root Suite" file="test/b.js"><testcase classname="works" name="works"><error/></testcase></testsuite>
</testsuites>"""
NAMESPACE = '<testsuite xmlns="urn:junit"><testcase classname="a" name="x"><failure/></testcase></testsuite>'
COLOUR = '<testsuite><testcase classname="a" name="x"><failure message="&#27;[1m&#x1B;">\x1b[31mred\x00</failure></testcase></testsuite>'


@pytest.mark.parametrize(
    ("report", "tests"),
    [
        (NODE, {"test::add::works": "fail", "test::sub::in::works": "pass", "test::top": "pass"}),
        (CTEST, {"a::a": "pass", "b::b": "skip"}),
        (REPEATS, {"a": "fail", "a (2)": "pass", "b": "pass", "b (2)": "skip", "c": "pass", "c (2)": "skip"}),
        (JEST, {"form::login::is empty": "pass", "form::signup::is empty": "fail"}),
        (MOCHA, {"test/a.js::works::works": "pass", "test/b.js::works::works": "fail"}),
        (NAMESPACE, {"a::x": "fail"}),
        (COLOUR, {"a::x": "fail"}),
    ],
    ids=["node", "ctest", "repeated names", "jest", "mocha", "xmlns", "colour codes"],
)
def test_each_test_is_told_apart_and_only_one_that_ran_passes(tmp_path, report, tests):
    (tmp_path / "report.xml").write_text(report)
    tree = SimpleNamespace(path=tmp_path, box=LocalBox(tmp_path, Network(None)), policy=Policy(tmp_path, {}))
    assert junit.read(tree, "report.xml") == tests
