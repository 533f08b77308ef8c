"""Run the tests, or one file of them, and write a JUnit report."""

import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, ".")
pattern = Path(sys.argv[1]).name if sys.argv[1:] else "test_*.py"
files = unittest.defaultTestLoader.discover("tests", pattern, ".")
names = [test.id() for file in files for group in file for test in group]
result = unittest.TextTestRunner().run(files)
failed = {test.id() for test, _ in result.failures + result.errors}
report = ElementTree.Element("testsuite")
for name in names:
    case = ElementTree.SubElement(report, "testcase", name=name)
    if name in failed:
        ElementTree.SubElement(case, "failure")
ElementTree.ElementTree(report).write("report.xml")
sys.exit(not result.wasSuccessful())
