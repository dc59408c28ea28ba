"""The formats that a figure can be written in. This needs no matplotlib, so commands can check a name first."""

from pathlib import Path

from coherence_eval.files import Json
from coherence_eval.problems import UsageError

# Without a date, the same figure is the same bytes.
METADATA: dict[str, Json] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def figure_format(path: Path, flag: str = "--output") -> str:
    if (name := path.suffix[1:].lower()) not in METADATA:
        raise UsageError(f"cannot tell a figure's format from {path}: end {flag} with .pdf, .svg or .png")
    if path.is_dir():
        raise UsageError(f"{path} is a folder: give {flag} the name of a file")
    if blocked := next((parent for parent in path.parents if parent.is_file()), None):
        raise UsageError(f"{blocked} is a file, so nothing can be written in it: give {flag} another folder")
    return name
