"""A titled piece of text. Commands print a list of them, and the screen lays the same list out."""

from typing import Literal, NamedTuple

from cockpit.model.records import Comment, Work

# Lines of `marked` and `receipt` text may begin with a mark such as ✓. On the screen, the forms from `receipt` on are
# read line by line beneath the others, and `comments` stand beside their lines.
Form = Literal["text", "marked", "toml", "comments", "receipt", "plan", "output", "diff"]


class Section(NamedTuple):
    """`text` is untrusted, so pass it through `model.text.safe` before showing it."""

    title: str
    text: str
    form: Form = "text"
    work: Work | None = None  # the commits between which a diff was taken
    comments: tuple[Comment, ...] = ()  # the operator's comments on `work.base`
    is_partial: bool = False  # the diff shows only what is new since the operator last read the change
