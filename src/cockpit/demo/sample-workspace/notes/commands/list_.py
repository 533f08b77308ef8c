"""List the notes."""

from notes import store


def main(words: list[str]) -> None:
    for number, note in enumerate(store.load(), 1):
        print(number, note)
