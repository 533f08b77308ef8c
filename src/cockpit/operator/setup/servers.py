"""Recognises a project's own web server, where its files say for certain how to start it on a given port."""

import re
import shlex

from cockpit.operator.setup.projects import Files
from cockpit.rules.paths import TESTS, matches

PORT = "$COCKPIT_PORT_WEB"
MODULES = 60  # the most Python files to search for a Flask or FastAPI app, top folders first
_NOT_THE_PRODUCT = (*TESTS, "conftest.py", "example*", "doc/", "docs/", "demo*", "scripts/", "bench*")
_ROUTES = "route|get|post|add_url_rule|register_blueprint|include_router"
_APP = re.compile(r"(?m)^(\w+)\s*(?::\s*\w+\s*)?=\s*(?:\w+\.)?(Flask|FastAPI)\(")
_FACTORY = re.compile(r"(?ms)^def (create_app)\((?:[^,=()]+=[^,()]+,?)*\).*?\b(Flask)\(")
_START = re.compile(r"(?:(?!PORT=)\w+=\S+ )*(?:node|tsx|bun)(?: --\S+)* (\S+)")
_READS_PORT = re.compile(r"process\.env\.PORT\b|\{[^{}]*\bPORT\b[^{}]*\}\s*=\s*process\.env")


def is_django(files: Files) -> bool:
    return "django" in files.read("manage.py").lower()


def of_python(files: Files, python: str, dependencies: str) -> str | None:
    if is_django(files):
        return _django(files, python)
    if not re.search("(?i)flask|fastapi", dependencies):
        return None
    paths = [path for path in files.paths if path.endswith(".py") and not matches(_NOT_THE_PRODUCT, path)]
    paths.sort(key=lambda path: (path.count("/"), path))
    texts = {path: files.read(path) for path in paths[:MODULES]}
    apps = [(path, *found) for path in texts for found in _APP.findall(texts[path])]
    if len(apps) > 1:
        apps = [app for app in apps if re.search(rf"\b{app[1]}\.({_ROUTES})\(", texts[app[0]])]
    apps = apps or [(path, *found) for path in texts for found in _FACTORY.findall(texts[path])]
    if len(apps) != 1:
        return None
    path, name, framework = apps[0]
    root, module = _importable(files, path, texts[path])
    if not all(map(str.isidentifier, module)):
        return None
    app, python = f"{'.'.join(module)}:{name}", f"PYTHONPATH={shlex.quote(root)} {python}" if root else python
    if framework == "Flask":
        return f"{python} -m flask --app {app} run --port {PORT}"
    has_uvicorn = re.search(r"(?i)uvicorn|fastapi\[(standard|all)", dependencies)
    return f"{python} -m uvicorn {app} --port {PORT}" if has_uvicorn else None


def _django(files: Files, python: str) -> str | None:
    """Returns a command to migrate and serve, but only for SQLite: any other database could hold live data."""
    paths = [path for path in files.paths if "settings" in path and path.endswith(".py")]
    settings = "".join(map(files.read, paths))
    backends = set(re.findall(r"db\.backends\.(\w+)", settings))
    if backends != {"sqlite3"} or re.search(r"(?i)database_url|\.db(_url)?\(", settings):
        return None
    manage = f"{python} manage.py"
    return f"{manage} migrate --noinput && {manage} runserver --noreload 127.0.0.1:{PORT}"


def _importable(files: Files, path: str, text: str) -> tuple[str, list[str]]:
    """Returns the folder from which to import the module, and the parts of its dotted name."""
    *folders, file = path.removesuffix(".py").split("/")
    module = [] if file == "__init__" else [file]
    if folders and re.search(r"(?m)^from \.", text):  # A relative import needs a parent package.
        module.insert(0, folders.pop())
    while folders and files.has("/".join([*folders, "__init__.py"])):
        module.insert(0, folders.pop())
    return "/".join(folders), module


def of_node(files: Files, tool: str) -> str | None:
    start = _START.fullmatch(files.table("package.json", "scripts").get("start", ""))
    if start is None:
        return None
    entry = str(files.table("package.json").get("main", "index.js")) if start[1] == "." else start[1]
    text = "".join(files.read(entry.removeprefix("./") + suffix) for suffix in ("", ".js", "/index.js"))
    return f"PORT={PORT} {tool} run start" if _READS_PORT.search(text) else None
