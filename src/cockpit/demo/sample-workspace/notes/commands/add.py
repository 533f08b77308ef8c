"""Add a note. Example: notes add Buy milk"""

from notes import store


def main(words: list[str]) -> None:
    store.save([*store.load(), " ".join(words)])
