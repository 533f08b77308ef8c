"""Show the commands."""

from notes import commands


def main(words: list[str]) -> None:
    for name, command in commands.every().items():
        print(f"{name:8}{command.__doc__}")
