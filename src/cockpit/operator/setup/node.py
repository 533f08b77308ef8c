"""Proposes the setup and checks of a project with a package.json."""

import re
from itertools import pairwise, takewhile

from cockpit.operator.setup import servers
from cockpit.operator.setup.projects import REPORT, Files, Project, Table
from cockpit.rules.paths import TESTS, matches

_META = "package.json"
# How each package manager runs an installed program. Without the `--`, npx would take the program's flags as its own.
_EXECUTE = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepublish", "prepare")
_INSTALLERS_FILES = (
    *(
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        ".pnpmfile.cjs",
        "yarn.lock",
    ),
    *("bun.lock", "bun.lockb", "bunfig.toml", ".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn", "patches"),
)
_RUNNER = re.compile(r"vitest|jest|mocha|ava|tap|tape|uvu|node|tsx")
_ANOTHER_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)(?: --(?= ))?")
_WORD = re.compile(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""")


def propose(files: Files) -> Project | None:
    if not files.has(_META):
        return None
    tool, install = _installer(files)
    project, scripts = Project(f"Node ({tool})"), files.table(_META, "scripts")
    if install:
        _split_the_install(project, files, tool, install)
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
        return "yarn", "yarn install --immutable"
    if files.has("yarn.lock"):
        return "yarn", "yarn install --frozen-lockfile"
    needs = [value for key, value in files.table(_META).items() if re.search("ependencies|workspaces", key)]
    if not any(needs):
        return "npm", None
    install = "ci" if files.has("package-lock.json", "npm-shrinkwrap.json") else "install --no-package-lock"
    return "npm", f"npm {install} --prefer-offline --no-audit --no-fund"


def _split_the_install(project: Project, files: Files, tool: str, install: str) -> None:
    """Proposes [dependencies], and a `setup` for the project's own install scripts, which need its source."""
    is_workspace = '"workspaces"' in files.read(_META) or files.has("pnpm-workspace.yaml")
    manifests = [
        path for path in files.paths if path == _META or (is_workspace and path.endswith(f"/{_META}"))
    ]
    if any(re.search(r'"(file|link|portal):', files.read(path)) for path in manifests):
        project.setup = (
            install  # A package that is installed from the project's own files must be the candidate's.
        )
        return

    inputs = [f"**/{_META}" if is_workspace else _META, *files.present(*_INSTALLERS_FILES)]
    scripts = [name for name in _INSTALL_SCRIPTS if name in files.table(_META, "scripts")]
    in_packages = any(
        name in files.table(path, "scripts")
        for path in manifests
        if path != _META
        for name in _INSTALL_SCRIPTS
    )
    if in_packages:
        project.setup = install  # Only the installer knows in which order the packages' scripts must run.
        return

    without_scripts = f"{'bun pm' if tool == 'bun' else 'npm'} pkg delete scripts && " if scripts else ""
    project.installs_once(without_scripts + install, files, *inputs)
    in_setup = [f"{tool} run {name}" for name in scripts]
    if any("bin" in files.table(path) for path in manifests if path != _META):
        # A workspace's own programs are linked only once their files are there. The installer runs the scripts too.
        in_setup = [
            "npm install --no-save --prefer-offline --no-audit --no-fund" if tool == "npm" else install
        ]
    project.setup = " && ".join(in_setup) or None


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
