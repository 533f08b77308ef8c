"""The log view, and the file beneath it."""

import tracemalloc

import msgspec
from hypothesis import given
from hypothesis import strategies as st
from ui import scene
from ui.driver import SMALL, opened

from cockpit.model.events import Output, ToolCall, ToolResult, Turn
from cockpit.model.limits import MB
from cockpit.operator.views import logfile, logs


def numbered(start, stop):
    return [Output(text=f"line {n}.") for n in range(start, stop)]


async def test_it_follows_until_the_operator_scrolls_and_then_says_what_is_new(stage):
    fire = stage.fire(events=numbered(0, 100), running=True)
    async with opened(stage, SMALL) as ui:
        await ui.press("l")
        stage.log(fire, *numbered(100, 101), b'{"type":"output","text":"half')
        await ui.sees("line 100.", "following", without=["half"])
        stage.log(fire, b' written"}\n')
        await ui.sees("half written", without=['"type"'])
        await ui.press("k")
        await ui.sees("scrolled")
        stage.log(fire, *numbered(101, 200))
        await ui.sees("B new", "line 100.", without=["line 101."])
        await ui.press("g")
        await ui.sees("line 0.")
        await ui.press("f")
        await ui.sees("line 199.", "following")


async def test_output_is_folded_until_asked_for_and_raw_shows_the_file(stage):
    stage.fire(events=[ToolCall(tool="bash", args={"command": "make"}), ToolResult(output="first\nsecond")])
    async with opened(stage, SMALL) as ui:
        await ui.press("l")
        await ui.sees("bash make", "first +1", without=["second"])
        await ui.press("space")
        await ui.sees("second")
        await ui.press("space")
        await ui.sees("first +1", without=["second"])
        await ui.press("v")
        await ui.sees('{"type":"tool_call"')


async def test_search_goes_round_and_opens_the_fold_that_holds_a_match(stage):
    hidden = ToolResult(output='ok\nthe "Needle" is here')
    stage.fire(events=[Turn(text='an early "needle"'), *numbered(0, 200), hidden, *numbered(200, 400)])
    async with opened(stage, SMALL) as ui:
        await ui.press("l", "/")
        await ui.answer('"needle"')
        await ui.sees('the "Needle" is here')
        await ui.press("n")
        await ui.sees("an early", without=["is here"])
        await ui.press("N")
        await ui.sees("is here")
        await ui.press("/")
        await ui.answer("output")  # in every line of the file, and in none that is shown
        assert "nothing in this log matches" in ui.message


async def test_the_command_prints_the_lines_that_the_screen_shows(project):
    project.add()
    project.settle()
    fire = project.fires("plan")[-1]
    project.ws.log_path(fire.id).write_bytes(b"".join(msgspec.json.encode(one) + b"\n" for one in scene.LOG))
    printed = project.cli("logs", fire.id, "-f").out.splitlines()
    async with opened(project) as ui:
        await ui.press("l")
        shown = [row[2:] for row in ui.text.splitlines()[2:]]
    assert len(printed) == len(scene.LOG)
    assert [row[: len(line)] for row, line in zip(shown, printed, strict=False)] == printed


async def test_a_gigabyte_with_a_20_mb_line_costs_no_memory_and_keys_answer(stage):
    fire = stage.fire(events=numbered(0, 100))
    with stage.ws.log_path(fire.id).open("r+b") as file:
        for offset in range(MB, 1025 * MB, MB):  # lines of NULs, for which the disk keeps no blocks
            file.seek(offset)
            file.write(b"\n")
    stage.log(fire, b"x" * 20 * MB + b"\n", Output(text="the end"))
    async with opened(stage, SMALL) as ui:
        tracemalloc.start()
        try:
            await ui.press("l")
            await ui.sees("the end", "a long line, with 20,951,520 bytes left out")
            await ui.press("k", "k", "space", "pageup", "g")
            await ui.sees("line 0.")
            await ui.press("G", "v")
            await ui.sees('"the end"')
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 15 * MB


async def test_a_log_that_is_pruned_gives_way_to_the_audit_trail(stage):
    fire = stage.fire(events=numbered(0, 100), trail=["verdict: kept on the record"])
    async with opened(stage) as ui:
        await ui.press("l", "k")
        stage.ws.log_path(fire.id).unlink()
        await ui.press("pageup", "pageup", "j")
        stage.task("Any news")
        await ui.sees("kept on the record", without=["line 99."])


def test_lines_and_matches_are_found_wherever_the_chunks_end(tmp_path, monkeypatch):
    monkeypatch.setattr(logfile, "CHUNK", 7)
    path = tmp_path / "log"

    @given(
        st.lists(st.text("abAB", max_size=20), min_size=1, max_size=12), st.text("ab", min_size=1, max_size=4)
    )
    def check(texts, needle):
        path.write_text("".join(f"{text}\n" for text in texts))
        file = logfile.LogFile(path)
        file.grow()
        starts = [sum(len(text) + 1 for text in texts[:n]) for n in range(len(texts))]
        assert [file.line(start)[0].decode() for start in starts] == texts
        assert [file.start_of(file.after(start) - 1) for start in starts] == starts
        wanted = [start for start, text in zip(starts, texts, strict=True) if needle in text.lower()]
        assert list(file.matches(needle, 0, backward=False, wanted=lambda: True)) == wanted
        assert list(file.matches(needle, file.end, backward=True, wanted=lambda: True)) == wanted[::-1]
        assert logs.search(file, needle, 0, False, False, lambda: False) is None

    check()
