"""Field types that accept values as people and spreadsheets write them."""

import ast
import math
import re
import warnings
from typing import Annotated, Any

import msgspec
from pydantic import BeforeValidator

from coherence_eval.problems import one_line

_WHOLE_NUMBER = re.compile(r"([0-9]+)\.0+|[1-9][0-9]{0,2}(?:,[0-9]{3})+")
_MISSING_COMMA = re.compile(r"""['"]\s+['"]""")

# LaTeX in a list that was typed by hand has escapes that Python does not know, and leaves alone.
warnings.filterwarnings("ignore", ".*invalid escape sequence", module="<unknown>")


def identifier(value: Any) -> str:
    """An id as a stripped string. 7, 7.0 and "7" are one id."""
    if isinstance(value, list | dict):
        raise ValueError("must be text or a number")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def cell_text(value: Any) -> str:
    """Only a null, or the NaN that pandas writes for one, is empty. "None" and "NA" are text."""
    if isinstance(value, list | dict):
        raise ValueError("must be text or a number")
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value).strip()


def cell_id(value: Any) -> str:
    """As `identifier`, and also for a whole number that a spreadsheet wrote as 7.0 or 1,000,007."""
    text = cell_text(value) and identifier(value)
    return (found[1] or text.replace(",", "")) if (found := _WHOLE_NUMBER.fullmatch(text)) else text


def list_in(text: str) -> list[Any]:
    """A list as Python prints one. Only literals are read, so nothing in it runs."""
    try:
        found = ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        found = None
    # Python would join the strings of ['a' 'b'], which is how NumPy prints a list.
    if not isinstance(found, list) or (len(found) == 1 and _MISSING_COMMA.search(text)):
        raise ValueError(f"not a list such as ['first', 'second']: {one_line(text, 40)}")
    return found


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _as_text(value: Any) -> Any:
    return "" if value is None else str(value) if isinstance(value, int | float) else value


Identifier = Annotated[str, BeforeValidator(identifier)]
Integer = Annotated[int, BeforeValidator(_not_boolean)]
Words = Annotated[str, BeforeValidator(_as_text)]


def converted(value: Any, kind: type) -> Any:
    """A number also as 3.0 or "3", after a trip through a data frame."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        return None
