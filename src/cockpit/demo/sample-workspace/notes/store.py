import json
import os


def _path() -> str:
    return os.environ.get("NOTES_FILE", "notes.json")


def load() -> list[str]:
    if not os.path.exists(_path()):
        return []
    with open(_path(), encoding="utf-8") as file:
        return json.load(file)


def save(notes: list[str]) -> None:
    with open(_path(), "w", encoding="utf-8") as file:
        json.dump(notes, file)
