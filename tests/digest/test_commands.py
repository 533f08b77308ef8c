"""A reply, as phones and mail programs really send it, means what was typed or is refused with the reason."""

import pytest

from cockpit.digest import commands, own_words
from cockpit.digest.commands import Command
from cockpit.model.errors import BadInput

HASH, OTHER = "5a440b0e870b", "0123456789ab"
GO, BUT_TWO = Command("go", "", HASH), Command("go", "", HASH, excepted=("2",))
QUOTED = f"> To approve them, reply with this.\r\n>\r\n> go {OTHER}\r\n> You are receiving this because you commented."


def read(comment):
    return commands.parse(own_words.of(comment))


@pytest.mark.parametrize(
    ("comment", "meant"),
    [
        (f"go {HASH}", GO),
        (f"Go {HASH.upper()}. ", GO),
        (f"“Go\u00a0{HASH}”\u200b", GO),
        (f"`go {HASH}`", GO),
        (f"```\r\ngo {HASH}\r\n```", GO),
        (f"Go {HASH}, thanks!", GO),
        (f"go {HASH} except 2", BUT_TWO),
        (f"Go {HASH}\r\n\r\nExcept 2.", BUT_TWO),
        (f"cockpit digest go except 2 —hash {HASH}", BUT_TWO),
        (f"go {HASH}, except #1 and 2.1", Command("go", "", HASH, excepted=("1", "2.1"))),
        (
            f"go {HASH}\r\n\r\nSent from my iPhone\r\n\r\n> On Jan 2, 2027, at 07:00, bot ***@***.***> wrote:\r\n{QUOTED}",
            GO,
        ),
        (f"go {HASH}\n\nOn Sat, Jan 2, 2027 at 7:00 AM loops-bot ***@***.***>\nwrote:\n\n{QUOTED}", GO),
        (f"go {HASH}\nexcept 2\nAm 02.01.2027 um 07:00 schrieb bot ***@***.***>:\n{QUOTED}", BUT_TWO),
        (f"go {HASH}\n\nOn 2 Jan 2027, First Bot <no-reply@example.no> wrote:\n{QUOTED}", GO),
        (f"On 2 Jan 2027, bot wrote:\n{QUOTED}\n\ngo {HASH} except 2", BUT_TWO),
        (
            f"go {HASH}\n\nGet Outlook for iOS<https://aka.ms/o0ukef>\n{'_' * 32}\nFrom: bot\nSent: Saturday\n\ngo {OTHER}",
            GO,
        ),
        (f"go {HASH}\n-------- Original message --------\ngo {OTHER} except 1", GO),
        (f"go {HASH}\n\n-- \nOlga Petrova\nIf this is not for you, delete it.", GO),
        (f"go {HASH}\n\nBest regards,\nOlga Petrova\n\nSent from my Pixel 9", GO),
        (f"Approve D3 {HASH}", Command("approve", "d3", HASH)),
        (f"cockpit approve d3 --hash {HASH} –ship", Command("approve", "d3", HASH, ship=True)),
        (f"approve d3 {HASH} --except 1 --except 4", Command("approve", "d3", HASH, excepted=("1", "4"))),
        (f"D3 {HASH} Don’t", Command("answer", "d3", HASH, "Don't")),
        (
            f"answer d3 {HASH}: Use “Blue”,\nnot red\n\nCheers",
            Command("answer", "d3", HASH, 'Use "Blue",\nnot red'),
        ),
        (f"Reject d3 {HASH} —why “too big”", Command("reject", "d3", HASH, "too big")),
    ],
)
def test_it_means_what_was_typed(comment, meant):
    assert read(comment) == meant


@pytest.mark.parametrize(
    ("comment", "why"),
    [
        ("go", "lacks the hash"),
        (f"go {HASH[:-1]}", "lacks the hash"),
        ("Reject d3? I am not sure", "lacks the hash"),
        (f"go\n{QUOTED}", "lacks the hash"),
        (QUOTED, "nothing but quoted text"),
        (f"Don’t go {HASH}", "does not begin with an answer"),
        (f"~~go {HASH}~~", "does not begin with an answer"),
        (f"go {HASH}?", "might be a condition"),
        (f"go {HASH} 2", "might be a condition"),
        (f"go {HASH} except", "might be a condition"),
        (f"go {HASH} except 1-3", "might be a condition"),
        (f"go {HASH} except two", "might be a condition"),
        (f"go {HASH}\n\nbut not the second", "might be a condition"),
        (f"go {HASH}\nThanks,\nNot Dark Mode", "might be a condition"),
        (f"go {HASH}\n--\nexcept 2", "might be a condition"),
        (f"go {HASH}\nfor the 2027 ones only:\n> 1. d1", "might be a condition"),
        (f"go {HASH}\nexcept the one that you wrote:\n> 2. d2", "might be a condition"),
        (f"go {HASH}\nLeave out what Bob wrote:\n> 2. d2", "might be a condition"),
        (f"go {HASH}\nbut not this, ask bob@example.com:\n> 2. d2", "might be a condition"),
        (f"go {HASH}\nexcept 2 On 2 Jan 2027, bot wrote:\n{QUOTED}", "might be a condition"),
        (f"go {HASH}\n\nOlga | ACME Inc.", 'a signature can go below a line "--"'),
        (f"approve d3 {HASH}, don’t ship", "might be a condition"),
        (f"d3 {HASH} No\n\nOlga | ACME Inc.", "part of the answer or a signature"),
        (f"reject d3 {HASH} too big\napprove d4 {OTHER}", "more than one answer"),
        (f"reject d3 {HASH}", "lacks a reason"),
    ],
)
def test_anything_doubtful_is_refused_with_the_reason(comment, why):
    with pytest.raises(BadInput, match=why):
        read(comment)
