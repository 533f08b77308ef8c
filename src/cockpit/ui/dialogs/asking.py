"""Asks the operator for text. The prompt is imported on use, because Textual's `TextArea` is slow to load."""

from collections.abc import Callable

from cockpit.ui.base_app import BaseApp
from cockpit.workspace.workspace import Workspace


async def search_words(
    app: BaseApp, title: str, then: Callable[[str], object], text: str, about: str = ""
) -> None:
    """Asks for words to search or filter by, and passes them to `then`. The field starts out holding `text`."""
    from cockpit.ui.dialogs.prompt import Prompt

    await app.push_screen(Prompt(title, about, text, then, allow_blank=True, one_line=True))


async def text_to_act_on(
    app: BaseApp,
    title: str,
    about: str,
    work: Callable[[Workspace, str], str],
    *,
    done: Callable[[], object] = lambda: None,
    ws: Workspace | None = None,
    one_line: bool = False,
    allow_blank: bool = False,
) -> None:
    """Asks for text and runs `work` on it. If that fails or the operator cancels, the text is kept for next time."""
    from cockpit.ui.dialogs.prompt import Prompt

    draft = f"{(ws or app.ws).root} {title}"

    def keep(text: str) -> None:
        app.drafts[draft] = text

    def send(text: str) -> None:
        def failed(why: str) -> None:
            keep(text)
            app.fail(f"{why} (your text is kept)")

        app.act("working", lambda ws: work(ws, text), done=done, failed=failed, ws=ws)

    prompt = Prompt(
        title,
        about,
        app.drafts.pop(draft, ""),
        send,
        one_line=one_line,
        allow_blank=allow_blank,
        cancelled=keep,
    )
    await app.push_screen(prompt)
