"""An item keeps all the text that a reader would take to be its own."""

import pytest

from cockpit.config import checklist


@pytest.mark.parametrize(
    ("typed", "texts"),
    [
        ("- [ ] Export the notes\nas CSV\n- [ ] Two", ["Export the notes\nas CSV", "Two"]),
        ("- [ ] One\nand more\n  - a detail\nwrapped", ["One\nand more\n- a detail\nwrapped"]),
        ("- One\nand more\n- Two", ["One\nand more", "Two"]),
        ("- [ ] One\n  - a\n    - b\n\n  Then c.", ["One\n- a\n  - b\n\nThen c."]),
        ("- [ ] Fix:\n\n      if a:\n          b()\n", ["Fix:\n\n    if a:\n        b()"]),
        ("- [ ] Fix:\n  if a:\n      b()\n", ["Fix:\nif a:\n    b()"]),
        ("- [ ] One\n      lined up with it", ["One\nlined up with it"]),
        ("- [ ] One\n  - [ ] Two\n\n  More of one.", ["One\n\nMore of one.", "Two"]),
    ],
)
def test_an_unindented_second_line_and_indented_code_are_kept(typed, texts):
    assert [item.text for item in checklist.items(typed)] == texts


@pytest.mark.parametrize(
    "below", ["## Later", "---", "- a plain bullet", "> a quotation", "</details>", "\nA remark."]
)
def test_a_block_of_its_own_is_no_part_of_the_item_above(below):
    assert [item.text for item in checklist.items(f"- [ ] One\n{below}\nmore\n- [ ] Two")] == ["One", "Two"]
