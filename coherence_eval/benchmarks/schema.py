"""Field types that accept values as people and spreadsheets write them."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def identifier(value: Any) -> str:
    """An id as a stripped string. 7, 7.0 and "7" are one id."""
    if isinstance(value, list | dict):
        raise ValueError("must be text or a number")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _as_text(value: Any) -> Any:
    return "" if value is None else str(value) if isinstance(value, int | float) else value


Identifier = Annotated[str, BeforeValidator(identifier)]
Integer = Annotated[int, BeforeValidator(_not_boolean)]
Words = Annotated[str, BeforeValidator(_as_text)]
