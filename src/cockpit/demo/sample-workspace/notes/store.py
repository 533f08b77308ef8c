import json
import os
from pathlib import Path


def _file() -> Path:
    return Path(os.environ.get("NOTES_FILE", "notes.json"))


def load() -> list[str]:
    return json.loads(_file().read_text("utf-8")) if _file().exists() else []


def save(notes: list[str]) -> None:
    _file().write_text(json.dumps(notes), "utf-8")
