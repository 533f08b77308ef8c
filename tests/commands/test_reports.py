"""JUnit reports, in the forms that test runners write."""

from types import SimpleNamespace

import pytest

from cockpit.workspace import junit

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


@pytest.mark.parametrize(
    ("report", "tests"),
    [
        (NODE, {"test::add::works": "fail", "test::sub::in::works": "pass", "test::top": "pass"}),
        (CTEST, {"a::a": "pass", "b::b": "skip"}),
        (REPEATS, {"a": "fail", "b": "skip", "c": "skip"}),
    ],
    ids=["node", "ctest", "repeated names"],
)
def test_each_test_is_told_apart_and_only_one_that_ran_passes(tmp_path, report, tests):
    (tmp_path / "report.xml").write_text(report)
    assert junit.read(SimpleNamespace(path=tmp_path), "report.xml") == tests
