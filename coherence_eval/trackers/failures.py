"""Why a tracker failed, in one line without secrets."""

import os
import re

from coherence_eval.problems import UsageError, one_line

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_SECRET_IN_ADDRESS = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=token=)[^&\s]+")
_SHORTEST_SECRET = 8


def reason(error: BaseException) -> str:
    text = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
    return one_line(without_secrets(text), 400).rstrip(".")


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value.strip()) >= _SHORTEST_SECRET:
            text = text.replace(value.strip(), "[key]")
    return _SECRET_IN_ADDRESS.sub("[key]", text)
