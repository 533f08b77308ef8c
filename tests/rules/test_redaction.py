"""Keys are blanked in all their shapes, and ordinary words never are."""

import json

import pytest

from cockpit.model.redaction import Redactor


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY", "/made/up+value0", "/made/up+value0"),
        ("SERVICE_PRIVATE_KEY", "-----BEGIN-----\nmade-up-line-1\nmade-up-line-2", "made-up-line-2"),
        ("DB_PASSWORD", "83920174659", "83920174659"),
        ("GH_PAT", "made-up-value", "made-up-value"),
        ("ANYTHING", "aB3dE6gH9jK2mN5pQ8sT1", "aB3dE6gH9jK2mN5pQ8sT1"),
        ("DATABASE_URL", 'db://me:made"up-1@host/x', 'made"up-1'),
        ("DATABASE_URL", "db://host/x?password=made-up-2&ssl=1", "made-up-2"),
    ],
)
def test_a_secret_is_blanked_and_the_record_stays_readable(name, value, secret):
    redactor = Redactor()
    redactor.learn({name: value})
    assert json.loads(redactor.encode({"said": [f"it is {secret}!"], "n": 83920174659})) == {
        "said": [f"it is [{name}]!"],
        "n": 83920174659,
    }


def test_ordinary_values_are_left_alone():
    redactor = Redactor()
    redactor.learn(
        {
            "URL": "postgres://me:postgres@db/x",
            "KEY_FILE": "/etc/passwd",
            "MODEL": "claude-sonnet-4-5-20250929",
        }
    )
    text = "postgres, /etc/passwd and claude-sonnet-4-5-20250929"
    assert redactor.text(text) == text and ":postgres@" not in redactor.text("postgres://me:postgres@db/x")
