"""Proposes the setup and checks of a project with a package.json."""

import re
from itertools import pairwise, takewhile

from cockpit.operator.setup import servers
from cockpit.operator.setup.projects import REPORT, Files, Project, Table
from cockpit.rules.paths import TESTS, matches

_META = "package.json"
# How each package manager runs an installed program. Without the `--`, npx would take the program's flags as its own.
_EXECUTE = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}
_RUNNER = re.compile(r"vitest|jest|mocha|ava|tap|tape|uvu|node|tsx")
_ANOTHER_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)(?: --(?= ))?")
_WORD = re.compile(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""")


def propose(files: Files) -> Project | None:
    if not files.has(_META):
        return None
    tool, setup = _installer(files)
    project, scripts = Project(f"Node ({tool})", setup), files.table(_META, "scripts")
    test = "" if "no test specified" in scripts.get("test", "") else scripts.get("test", "")
    if tool == "bun" and test in ("", "bun test"):
        project.checks["tests"] = _bun_test(files)
    elif test:
        project.checks["tests"] = {"command": f"{tool} run test", "runner": _runner(files, test, tool)}
    project.server = servers.of_node(files, tool)
    if "lint" in scripts and "lint" not in test:
        project.checks["lint"] = {"command": f"{tool} run lint"}
    if files.has("tsconfig.json"):
        # A tsconfig.json that only refers to others has no file of its own to check.
        mode = "--build" if '"references"' in files.read("tsconfig.json") else "--noEmit"
        errors = f"{_EXECUTE[tool]} tsc {mode} >$TMPDIR/tsc && echo 0 || grep -c '): error TS' $TMPDIR/tsc"
        project.offer_metric("type_errors", "errors that tsc reports", errors, "lower")
    if "build" in scripts and "dist" in files.read(".gitignore"):
        size = f"{tool} run build >&2 && cd dist && find . -type f -exec cat {{}} + | wc -c"
        project.offer_metric("bundle_bytes", "the size of dist/", size, "lower", "2%")
    return project


def _installer(files: Files) -> tuple[str, str | None]:
    if files.has("pnpm-lock.yaml"):
        return "pnpm", "pnpm install --frozen-lockfile"
    if files.has("bun.lock", "bun.lockb"):
        return "bun", "bun install --frozen-lockfile"
    if "__metadata:" in files.read("yarn.lock"):
        # Yarn 2 and later keep packages in the home folder. That starts empty in each box, so use the cache folder.
        return "yarn", "YARN_GLOBAL_FOLDER=$XDG_CACHE_HOME/yarn yarn install --immutable"
    if files.has("yarn.lock"):
        return "yarn", "yarn install --frozen-lockfile"
    needs = [value for key, value in files.table(_META).items() if re.search("ependencies|workspaces", key)]
    if not any(needs):
        return "npm", None
    install = "ci" if files.has("package-lock.json", "npm-shrinkwrap.json") else "install --no-package-lock"
    return "npm", f"npm {install} --prefer-offline --no-audit --no-fund"


def _bun_test(files: Files) -> Table:
    command = f"bun test --reporter=junit --reporter-outfile={REPORT}"
    tested = any(matches(TESTS, path) for path in files.paths)
    return {"command": command if tested else f"{command} --pass-with-no-tests", "junit": REPORT}


def _runner(files: Files, script: str, tool: str) -> str:
    """Returns a command that runs one test file. The `test` script is the last resort: it may lint or run all tests."""
    scripts = files.table(_META, "scripts")
    script = _ANOTHER_SCRIPT.sub(lambda call: str(scripts.get(call[1], call[0])), script)
    for command in re.split(r"&&|\|\||[;|]", script):
        words = [word for word in _WORD.findall(command) if word != "cross-env"]
        start = next((place for place, word in enumerate(words) if _RUNNER.fullmatch(word)), None)
        if start is None or (words[start] in ("node", "tsx") and not re.search("--test|jest", command)):
            continue
        variables = list(takewhile(re.compile(r"\w+=").match, words))
        return " ".join([*variables, *_for_one_file(files, words[start:], tool)])
    return "npm run test --" if tool == "npm" else f"{tool} run test"


def _for_one_file(files: Files, words: list[str], tool: str) -> list[str]:
    """Returns the test runner's command with its options, but without its list of tests and without --coverage."""
    node = "yarn node" if tool == "yarn" else "node"
    if words[0] in ("tape", "uvu"):
        return [node]
    program = node if words[0] == "node" else f"{_EXECUTE[tool]} {words[0]}"
    if words[0] == "mocha":  # Mocha would add the files in its own config to the one that it is given.
        return [program, *words[1:], "--ignore '**' --ignore './**' --file"]
    kept = [program]
    for before, word in pairwise(words):
        path = word.strip("'\"").removeprefix("./").rstrip("/")
        names_tests = "*" in path or files.has_folder(path) or matches(TESTS, path)
        is_value = re.fullmatch("-[^=]*", before) and before not in ("--test", "--coverage")
        if word != "--coverage" and (word[0] == "-" or is_value or not names_tests):
            kept.append(word)
    return kept
