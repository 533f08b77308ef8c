"""Find the notes that hold a word."""

from notes import store


def main(words: list[str]) -> None:
    for index in range(len(store.load())):
        note = store.load()[index]
        if " ".join(words) in note:
            print(index + 1, note)
