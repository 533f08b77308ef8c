"""The secrets in `copy` files are redacted and refused, and their ordinary values are left alone."""

import json
import os
from unittest import mock

import pytest

from cockpit.workspace.workspace import Workspace
from support.project import BUILD, write

SECRET = "made-up-7f3k-value"
RANDOM = "9f86d081884c7d659a2feaa0c55ad015"
KEY_LINE = "bWFkZSB1cCBrZXkgbWF0ZXJpYWwgdGhhdCBvcGVucyBub3RoaW5n"
PEM = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----\n"
DOTENV = f"PORT=3000\nAPP_NAME=greeting-service\nMAIL_API_KEY=sample-key-1\nDB_PASSWORD={SECRET}\n"


@pytest.fixture
def copying(make_project):
    def make(untracked, copy=None, files=None):
        project = make_project({"copy": copy or list(untracked)}, files=files)
        (project.root / ".git/info").mkdir(exist_ok=True)
        (project.root / ".git/info/exclude").write_text("".join(f"/{path}\n" for path in untracked))
        for path, text in untracked.items():
            (project.root / path).parent.mkdir(parents=True, exist_ok=True)
            (project.root / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        return project

    return make


def redacted(project, text):
    project.ws.reload()
    return project.ws.redactor.text(text)


def test_a_copied_secret_reaches_neither_the_trunk_nor_anything_that_is_kept(copying):
    project = copying({".env": DOTENV})
    project.add_contract()
    quotes = (
        """printf '{"verdict": "ACCEPT", "tried": "%s"}' "$(tail -1 .env)" >"$COCKPIT_RESULT"; cat .env"""
    )
    project.script(
        builder=[
            BUILD + "cat .env; cp .env .env.example",
            "sed '/^MAIL/d; s/PASSWORD=.*/PASSWORD=/' .env >.env.example",
        ],
        evaluator=quotes,
    )
    project.build("--ship")
    assert project.on_trunk(".env.example") == "PORT=3000\nAPP_NAME=greeting-service\nDB_PASSWORD=\n"
    published = project.git("log", "--patch", "--notes=cockpit", "main")
    kept = b"".join(path.read_bytes() for path in project.ws.state_dir.rglob("*") if path.is_file())
    assert "[DB_PASSWORD]" in published and SECRET not in published and SECRET.encode() not in kept
    assert SECRET not in "".join(project.prompts("builder") + project.prompts("evaluator"))


def test_a_value_that_the_trunk_already_has_does_not_hold_up_good_work(copying):
    project = copying({".env": DOTENV}, files={".env.example": "MAIL_API_KEY=sample-key-1\n"})
    project.add_contract()
    project.script(builder=BUILD + write("SETUP.md", "Set PORT=3000 and MAIL_API_KEY=sample-key-1.\n"))
    project.build("--ship")
    assert project.state() == "shipped" and len(project.prompts("builder")) == 1


FORMS = [
    (".env", f'\ufeffexport API_TOKEN="{SECRET}" # for staging\r\nPORT=1\r\n', SECRET),
    (".env.local", f"DB_PASS={SECRET} # a comment\n", SECRET),
    (".env", f"it's not a setting\n# OLD_TOKEN={SECRET}\n", SECRET),
    (".env", f"API_TOKEN={SECRET}\r\n".encode("utf-16"), SECRET),
    (".env", "DB_PASSWORD='made up # with spaces 1'\n", "made up # with spaces 1"),
    (".env", 'DB_PASSWORD="made\\"up-value-1"\n', 'made"up-value-1'),
    (".env", 'DB_PASSWORD="made\\"up-value-1"\n', 'made\\"up-value-1'),
    (".env", "DB_PASSWORD=hunter2\n", "DB_PASSWORD=hunter2"),
    (".env", f"DATABASE_URL=postgres://app:{SECRET}@db/app\n", SECRET),
    (".env", f"SENTRY_DSN=https://{RANDOM}@errors.example/1\n", RANDOM),
    (".env", f"CHAT_WEBHOOK_URL=https://chat.example/hooks/{RANDOM}\n", RANDOM),
    (".env", f"STRIPE={RANDOM}\n", RANDOM),
    (".env", f"SECRET_KEY_BASE={SECRET}\n", SECRET),
    (".env", f'SIGNING="{PEM}"\n', KEY_LINE),
    ("account.json", json.dumps({"type": "service_account", "private_key": PEM}), KEY_LINE),
    ("settings.json", json.dumps({"db": [{"clientSecret": SECRET}]}), SECRET),
    ("settings.json", f'{{ // a comment\n "apiKey": "{SECRET}", }}', SECRET),
    ("secrets.toml", f'[mail]\nlogin = {{ password = "{SECRET}" }}\n', SECRET),
    ("local.yml", f"tokens:\n  - {SECRET}\n", SECRET),
    ("local.yml", f"db: &db\n  password: >-\n    {SECRET}\nagain: *db\n", SECRET),
    ("database.yml", f"<% if x %>\n{{{{ a: [\npassword: {SECRET}\n", SECRET),
    ("compose.yml", f"environment:\n  - DB_PASSWORD={SECRET}\n", SECRET),
    ("credentials", f"[default]\naws_secret_access_key = {SECRET}\n", SECRET),
    (".npmrc", f"//registry.example/:_authToken={SECRET}\n", SECRET),
    (".netrc", f"machine example login me password {SECRET}\n", SECRET),
    (".pgpass", f"db:5432:app:me:{SECRET}\n", SECRET),
    ("settings.xml", f"<server><password>{SECRET}</password></server>", SECRET),
    ("local_settings.py", f"DATABASES = {{'USER': 'me', 'PASSWORD': '{SECRET}'}}\n", SECRET),
    ("wp-config.php", f"define( 'DB_PASSWORD', '{SECRET}' );\n", SECRET),
    ("deploy.pem", PEM.replace("\n", "\r\n"), KEY_LINE),
    ("config/master.key", RANDOM, RANDOM),
    ("deploy.txt", f"{SECRET}\n", SECRET),
]


@pytest.mark.parametrize(("path", "text", "secret"), FORMS, ids=[form[0] for form in FORMS])
def test_each_form_of_secret_is_known(copying, path, text, secret):
    assert secret not in redacted(copying({path: text}), f"it is {secret}, I see")


def test_ordinary_values_are_left_alone(copying):
    ordinary = """
        PORT=3000
        AUTHOR=Jane Doe-Smith
        AUTH_PROVIDER=google-oauth2
        TOKEN_TTL=86400000
        TOKEN_URL=https://login.example/oauth2/token
        SSH_KEY=./keys/deploy.pem
        CACHE_KEY_PREFIX=greeting_dev
        SORT_KEY=created_at
        MODEL=Qwen/Qwen2-72B-Instruct
        GIT_SHA=da39a3ee5e6b4b0d3255bfef95601890afd80709
        API_KEY=your-api-key-here
        OTHER_TOKEN=${API_TOKEN}
        MAIL_PASSWORD=<password>
        DB_PASSWORD=postgres
        USE_AUTH=false
        DATABASE_URL=postgres://postgres:postgres@localhost/app
    """
    files = {
        ".env": ordinary,
        ".python-version": "3.12.1\n",
        "local.py": "token = read_token(request)\n",
        "site.crt": PEM.replace("PRIVATE KEY", "CERTIFICATE"),
        "data/rows.json": json.dumps([{"key": "first-row-1", "etag": RANDOM}]),
    }
    text = "\n".join(files.values())
    assert redacted(copying(files, [*list(files)[:-1], "data"]), text) == text


def test_globs_and_folders_are_read_and_a_changed_file_is_read_again(copying):
    project = copying({"apps/web/.env": DOTENV, "secrets/db/main": RANDOM}, ["apps/*/.env", "secrets/"])
    assert redacted(project, f"{SECRET} {RANDOM}") == "[DB_PASSWORD] [main]"
    (project.root / "apps/web/.env").write_text("DB_PASSWORD=rotated-value-2\n")
    assert redacted(project, f"{SECRET} rotated-value-2") == "[DB_PASSWORD] [DB_PASSWORD]"


def test_status_reads_no_copied_file_and_nothing_reads_all_of_a_huge_folder(copying):
    rows = {f"data/part{n // 100}/{n}.json": "{}" for n in range(1500)}
    project = copying({**rows, "data/node_modules/a/.env": "", "data/.env": DOTENV}, ["data"])
    os.mkfifo(project.root / "data/pipe")
    with mock.patch("io.open", wraps=open) as opened:

        def read():
            return [str(call.args[0]) for call in opened.call_args_list if "/data/" in str(call.args[0])]

        project.cli("status")
        assert read() == []
        ws = Workspace(project.root)
        ws.reload()
        assert ws.redactor.text(SECRET) == "[DB_PASSWORD]"
        assert 0 < len(read()) <= 200 and "node_modules" not in "".join(read())
