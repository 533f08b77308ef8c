"""The languages of source files, and the programs that build or test each."""

import posixpath
import re
from typing import NamedTuple


class Language(NamedTuple):
    name: str
    suffixes: str
    programs: str  # a regex

    def is_run_by(self, command: str) -> bool:
        return bool(re.search(rf"(?<![\w.-])({self.programs})(?![\w./-])", command))


_JVM = "mvnw?|gradlew?|sbt|ant"
LANGUAGES = (
    Language("Python", "py pyx", r"python[\d.]*|pytest|tox|nox|hatch|pdm|trial|mypy|ruff"),
    Language(
        "JavaScript or TypeScript",
        "js cjs mjs jsx ts cts mts tsx vue svelte",
        "node|npm|npx|pnpm|yarn|bun|deno|vitest|jest|mocha|tsc",
    ),
    Language("Go", "go", "go|gotestsum"),
    Language("Rust", "rs", "cargo"),
    Language("Java", "java", _JVM),
    Language("Kotlin", "kt", _JVM),
    Language("Scala", "scala", _JVM),
    Language("Groovy", "groovy", _JVM),
    Language("Ruby", "rb", "ruby|bundle|rake|rspec|rails"),
    Language("PHP", "php", "php|composer|phpunit|pest"),
    Language("C# or F#", "cs fs", "dotnet"),
    Language("C or C++", "c h cc cpp cxx hh hpp", r"cmake|ctest|meson|ninja|bazel|g?cc|clang|[cg]\+\+"),
    Language("Swift", "swift", "swift|xcodebuild"),
    Language("Objective-C", "m mm", "xcodebuild"),
    Language("Dart", "dart", "dart|flutter"),
    Language("Elixir", "ex exs", "mix"),
    Language("Erlang", "erl", "rebar3|mix"),
    Language("Haskell", "hs", "cabal|stack"),
    Language("OCaml", "ml", "dune"),
    Language("Clojure", "clj cljs cljc", "lein|clojure"),
    Language("Zig", "zig", "zig"),
    Language("Nim", "nim", "nim|nimble"),
    Language("Lua", "lua", "lua|luajit|busted"),
    Language("Perl", "pl pm", "perl|prove"),
    Language("R", "r", "Rscript|R"),
    Language("Julia", "jl", "julia"),
    Language("Solidity", "sol", "forge|hardhat"),
    Language("Terraform", "tf", "terraform|tofu"),
    Language("shell", "sh bash zsh", "shellcheck|bats"),
)
_BY_SUFFIX = {f".{suffix}": language for language in LANGUAGES for suffix in language.suffixes.split()}


def of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1].lower())
