"""The manual matches the code, and its samples are valid."""

import re
import shlex
import tomllib
from importlib.resources import files

import click
import pytest

from cockpit import cli
from cockpit.cli.root import root
from cockpit.config.reading import from_toml
from cockpit.model.contract import Contract
from cockpit.model.evidence import Change
from cockpit.rules.review import links
from cockpit.rules.review.facts import Facts
from cockpit.workspace.workspace import parse_config
from support import manual

each_page = pytest.mark.parametrize("page", manual.pages(), ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def parse(command, words):
    """As click would, short of running it."""
    context = click.Context(command)
    given, rest, _ = command.make_parser(context).parse_args(list(words))
    if isinstance(command, click.Group):
        if rest:
            parse(command.commands[rest[0]], rest[1:])
        return
    assert rest == [] and all(
        isinstance(given.get(one.name), str | list | tuple) for one in command.params if one.required
    )


@each_page
def test_a_page_matches_the_code(page):
    text, path = page.read_text(), str(page.relative_to(manual.ROOT))
    assert text == manual.refreshed(text), "run `make docs`"
    for sample in blocks(page, "toml") if page.name != "screen.md" else ():  # the screen's tests read its own
        from_toml(sample, Contract, path) if "objective" in tomllib.loads(sample) else parse_config(
            sample.encode()
        )
    cli.load_commands()
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(re.split(r" [>|]", line)[0], comments=True)
        if words[:1] == ["cockpit"]:
            parse(root, words[1:])
        elif words[:1] == ["make"]:
            assert f"\n{words[1]}:" in (manual.ROOT / "Makefile").read_text()
    facts = Facts(
        [Change(path, "added", [text])],
        exists=lambda path: (manual.ROOT / path).exists(),
        read=lambda path: text,
    )
    assert links.faults(facts) == []


def test_the_readme_lists_every_page():
    readme, *others = manual.pages()
    assert [page.name for page in others if f"(docs/{page.name})" not in readme.read_text()] == []


def test_each_prompt_is_short_and_its_samples_are_json():
    import json

    for prompt in (files("cockpit.loops") / "prompts").iterdir():
        assert len(prompt.read_text()) < 5000, prompt.name  # at three characters a token, well under 2,000
        assert all(json.loads(sample) for sample in blocks(prompt, "json"))
