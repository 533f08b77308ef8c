"""Tells the secrets in a file from its ordinary values.

If an ordinary value is mistaken for a secret, every change that contains it is refused. A file holds far more ordinary
values than the environment does, so the patterns here are narrower than those in `model/redaction.py`.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from cockpit.model.redaction import is_ordinary, secrets_in_url
from cockpit.rules import settings
from cockpit.rules.settings import Setting

_SECRET_WORD = (
    r"\w*(secret|token|password|passwd|passphrase|credential|apikey)s?|pass|pwd|pw|pat|dsn|salt|pepper"
)
_SECRET_ENDING = r"auth|authorization|cookie|signature|(access|secret|private|license|master)key"
_KEY_OF_DATA = r"cache|sort|primary|foreign|partition|routing|idempotency|public|publishable|site|project|hot"
# A name that ends in one of these words, such as `TOKEN_EXPIRY` or `COMMIT_SHA`, is not the name of a secret.
_ABOUT = (
    r"url|uri|endpoint|host|domain|port|path|file|dir|name|user|username|email|id|type|mode|provider|method|"
    r"algorithm|alg|header|prefix|suffix|scopes?|issuer|audience|region|ttl|timeout|expiry|expires|in|at|"
    r"expiration|lifetime|length|size|limit|count|rounds|seconds|minutes|hours|days|ms|enabled|required|policy|"
    r"version|sha|commit|revision|checksum|digest|integrity|etag|model|bucket|backend|class|storage|format"
)
_PLACEHOLDER = (
    r"(?is)<.*>|\[.*\]|\$\{.*\}|\$\(.*\)|(?-i:\$[A-Z_]+)|\{\{.*\}\}|%.*%|(\w{1,8}[-_]){0,2}[x*.0]+|"
    r"(\D*[\W_])?(your|here|change[\W_]?(me|this|it)|placeholder|replace|todo)([\W_]\D*)?|"
    r"postgres(ql)?|mysql|mariadb|mongo(db)?|redis|rabbitmq|minioadmin|password|secret|example|default|testing|"
    r"development|guest|admin|root|test|true|false|null|none|enabled|disabled|required|optional|bearer|include"
)
_PATH = r"(\.{1,2}|~)/\S*|[\w./-]*\.(pem|key|json|crt|p12|pfx|txt|ya?ml)|(/[a-z_.-]+){2,}"
_PRIVATE_KEY = r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)-----END"
SHORTEST = 6  # a value with fewer characters is not taken for a password


def find(path: str, text: str, *, may_be_data: bool) -> Iterator[Setting]:
    """Yields the file's secrets. With `may_be_data`, a value is no secret just for looking random, as a hash does."""
    file_name = path.rpartition("/")[2]
    by_randomness = not may_be_data or settings.is_dotenv(file_name)
    for block in re.findall(_PRIVATE_KEY, text):
        # Each line of a key is a secret, since output is logged line by line. In JSON the line ends are escaped.
        lines = re.findall(r"[\w+/=]{16,}", block.replace("\\n", "\n"))
        yield from (Setting(file_name, line) for line in lines)
    if _is_lone_token(path, text.strip(), by_randomness):
        yield Setting(file_name, text.strip())
    for secret in secrets_in_url(text):
        if not re.fullmatch(_PLACEHOLDER, secret.rpartition("=")[2].strip(":@")):
            yield Setting(file_name, secret)
    for name, value in dict.fromkeys(settings.read(file_name, text)):
        own_name = name.rpartition(".")[2] or file_name
        for secret in _secrets_in(name, value.strip(), by_randomness):
            yield Setting(own_name, _with_its_name(own_name, secret, text) if is_ordinary(secret) else secret)


def is_secret_name(name: str) -> bool:
    words = _words(name)
    if not words or re.fullmatch(_ABOUT, words[-1]):
        return False
    if any(re.fullmatch(_SECRET_WORD, word) for word in words) or re.fullmatch(_SECRET_ENDING, words[-1]):
        return True
    # `API_KEY` and `API_KEY_STAGING` name secrets, where a bare `key` or a `SORT_KEY` names a field.
    own = words[-2:] if words[-2:-1] == ["api"] else _words(name.rpartition(".")[2])
    qualifiers = [before for before, word in pairwise(own) if word in ("key", "keys")]
    return any(not re.fullmatch(_KEY_OF_DATA, qualifier) for qualifier in qualifiers)


def _secrets_in(name: str, value: str, by_randomness: bool) -> list[str]:
    if len(value) < SHORTEST or re.fullmatch(f"{_PLACEHOLDER}|{_PATH}", value) or "-----BEGIN" in value:
        return []
    if "://" in value:
        grants_access = is_secret_name(name) or re.search(r"(?i)hook", f"{name} {value}")
        return _random_runs(value) if grants_access else []
    if is_secret_name(name):
        return [*value.splitlines(), *_random_runs(value)]
    describes = any(re.fullmatch(_ABOUT, word) for word in _words(name)[-1:]) or "public" in _words(name)
    if by_randomness and not describes and re.fullmatch(r"[\w.+/=:-]+", value) and _random_runs(value):
        return [value]
    return []


def _is_lone_token(path: str, text: str, by_randomness: bool) -> bool:
    if not re.fullmatch(r"[\w.+/:~-]{8,}=*", text) or "://" in text or re.fullmatch(_PLACEHOLDER, text):
        return False
    if is_secret_name(path.replace(".", "/")):
        return True
    names_a_version = re.search(r"(?i)version|revision|nvmrc|toolchain", path)
    return by_randomness and len(text) >= 16 and bool(re.search(r"\d", text)) and not names_a_version


def _with_its_name(name: str, value: str, text: str) -> str:
    """Returns `name` and `value` as `text` writes them together, since a short password alone could be any word."""
    found = re.search(rf"{re.escape(name)}\W{{1,5}}{re.escape(value)}", text)
    return found[0] if found else value


def _random_runs(value: str) -> list[str]:
    runs = re.findall(r"[A-Za-z0-9]{16,}", value)
    return [run for run in runs if len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", run)) >= 3]


def _words(name: str) -> list[str]:
    """Splits a name into words: `db.clientSecret2` gives db, client and secret."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
