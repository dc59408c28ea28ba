"""Prompts as Jinja templates. Data goes in as values, so it is never read as template code."""

import re
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError, meta
from jinja2.sandbox import SandboxedEnvironment

from coherence_eval.files import digest, read_text
from coherence_eval.messages import Part, Request, Text
from coherence_eval.problems import UsageError

_OURS = Path(__file__).with_name("prompts")
_ENVIRONMENT = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
# Unguessable, so that no text in the data can pose as the place of a picture.
_MARK = secrets.token_hex(16)
_MARKED_NAME = re.compile(f"{_MARK}<(\\w+)>")


class Prompt:
    def __init__(self, ours: str, theirs: Path | None = None, *, must_use: Sequence[str] = ()) -> None:
        self._path = theirs or _OURS / f"{ours}.jinja"
        source = read_text(self._path)
        try:
            used = meta.find_undeclared_variables(_ENVIRONMENT.parse(source))
            self._template = _ENVIRONMENT.from_string(source)
        except TemplateError as error:
            raise UsageError(f"{self._path}:{getattr(error, 'lineno', 1)}: {error}") from None
        for name in must_use:
            if name not in used:
                raise UsageError(f"{self._path} never shows the model {{{{ {name} }}}}: add it where it belongs")
        self.wording = ("custom" if theirs else "ours", digest(source))

    def render(self, interleaved: Mapping[str, Sequence[Part]] | None = None, **values: Any) -> list[Part]:
        """Fill the template. Each name in `interleaved` stands for a run of texts and pictures."""
        interleaved = interleaved or {}
        try:
            text = self._template.render(values | {name: f"{_MARK}<{name}>" for name in interleaved})
        except (TemplateError, TypeError, ArithmeticError) as error:
            names = ", ".join([*values, *interleaved])
            raise UsageError(f"{self._path}: {error}. The variables are: {names}") from None
        parts: list[Part] = []
        for position, piece in enumerate(_MARKED_NAME.split(text)):
            if position % 2:
                parts += interleaved[piece]
            elif piece.strip():
                parts.append(Text(piece.strip()))
        return parts

    def text(self, **values: Any) -> str:
        return Request.of(*self.render(**values)).text
