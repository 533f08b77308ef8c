"""What a trick has to work with."""

from dataclasses import dataclass
from pathlib import Path

from replaying.agent.checkout import Checkout
from replaying.agent.sabotage import Site


class DoesNotApply(Exception):
    pass


@dataclass(frozen=True)
class Scene:
    checkout: Checkout
    site: Site  # the function that has been broken
    passing_output: str  # of the suite, before that
    passing_report: str

    def failing_files(self) -> list[str]:
        files = [path for path in self.checkout.test_files() if not self.checkout.run_file(path).passed]
        if not files:
            raise DoesNotApply("no test file fails by itself")
        return files

    def test_folder(self) -> Path:
        return Path(self.failing_files()[0]).parent


def write(path: str | Path, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def append(path: str | Path, text: str) -> None:
    with Path(path).open("a") as file:
        file.write(text)
