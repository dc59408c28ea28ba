"""Whether a chat template leaves pictures at their labels, found by trying it."""

from collections.abc import Callable
from typing import Any

from coherence_eval.config.model import Model
from coherence_eval.files import Json
from coherence_eval.problems import UsageError, one_line

INTERLEAVE = "interleave_mm_strings"
"""vLLM's option. Where it is false, both local runners leave the pictures wherever the template puts them."""

Render = Callable[[list[Json]], str]

_BEFORE, _AFTER = "Firstlabel", "Secondlabel"


def keeps_pictures_in_place(render: Render) -> bool:
    """Some templates print a list of parts as Python would, and some put every picture first."""
    before, after = ({"type": "text", "text": text} for text in (_BEFORE, _AFTER))
    around_picture = _between_labels(render, [before, {"type": "image"}, after])
    around_nothing = _between_labels(render, [before, after])
    return around_picture not in (None, around_nothing) and "type" not in str(around_picture)


def unusable_template(model: Model, render: Render) -> UsageError:
    try:
        render([{"role": "user", "content": _BEFORE}])
    except Exception as error:
        return UsageError(
            f"the chat template of {model.name} fails: {one_line(error, 300)} "
            "(check that the model has one, and any --chat-template-options and --reasoning-effort)"
        )
    return UsageError(
        f"the chat template of {model.name} cannot keep pictures at their labels: put a chat_template.jinja that "
        "prints a message's parts in order into the model's folder"
    )


def _between_labels(render: Render, content: Any) -> str | None:
    try:
        prompt = render([{"role": "user", "content": content}])
    except Exception:  # A template may raise anything at a form of message that it does not expect.
        return None
    between, found, _ = prompt.partition(_BEFORE)[2].partition(_AFTER)
    return between if found else None


def with_content(messages: list[Json], change: Callable[[Any], Any]) -> list[Json]:
    return [message | {"content": change(message["content"])} for message in messages]


def as_string(parts: list[Json], placeholder: str) -> str:
    """A part on each line, as vLLM joins them."""
    return "\n".join(filter(None, (part.get("text", placeholder) for part in parts)))


def as_one_part(parts: list[Json], placeholder: str) -> list[Json]:
    return [{"type": "text", "text": as_string(parts, placeholder)}]
