"""Recognises a project's own web server, where its files say for certain how to start it on a given port."""

import re
from pathlib import PurePosixPath

from cockpit.operator.setup.projects import Files
from cockpit.rules.paths import TESTS, matches

PORT = "$COCKPIT_PORT_WEB"
MODULES = 60  # read at most, the shallowest first
_NOT_THE_PRODUCT = (*TESTS, "conftest.py", "example*", "doc/", "docs/", "demo*", "scripts/", "bench*")
_ROUTES = "route|get|post|add_url_rule|register_blueprint|include_router"
_APP = re.compile(r"^(\w+)\s*(?::\s*\w+\s*)?=\s*(?:\w+\.)?(Flask|FastAPI)\(", re.MULTILINE)


def of_python(files: Files, python: str, dependencies: str) -> str | None:
    if files.has("manage.py"):
        return f"{python} manage.py runserver --noreload 127.0.0.1:{PORT}"
    if not re.search("(?i)flask|fastapi", dependencies):
        return None
    paths = [path for path in files.paths if path.endswith(".py") and not matches(_NOT_THE_PRODUCT, path)]
    paths.sort(key=lambda path: (path.count("/"), path))
    apps = [(path, *found) for path in paths[:MODULES] for found in _APP.findall(files.read(path))]
    if len(apps) > 1:
        apps = [app for app in apps if re.search(rf"\b{app[1]}\.({_ROUTES})\(", files.read(app[0]))]
    if len(apps) != 1:
        return None
    path, name, framework = apps[0]
    parts = PurePosixPath(path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__")).parts
    if not all(map(str.isidentifier, parts)):
        return None
    app, python = f"{'.'.join(parts)}:{name}", "PYTHONPATH=src " * path.startswith("src/") + python
    if framework == "Flask":
        return f"{python} -m flask --app {app} run --port {PORT}"
    has_uvicorn = re.search(r"(?i)uvicorn|fastapi\[(standard|all)", dependencies)
    return f"{python} -m uvicorn {app} --port {PORT}" if has_uvicorn else None


def of_node(files: Files, tool: str) -> str | None:
    script = files.table("package.json", "scripts").get("start", "")
    entry = re.fullmatch(r"(?:node|tsx|bun)(?: --\S+)* (?:\./)?(\S+)", script)
    if entry and any("process.env.PORT" in files.read(entry[1] + suffix) for suffix in ("", ".js")):
        return f"PORT={PORT} {tool} run start"
    return None
