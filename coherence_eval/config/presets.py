"""Options from TOML files. A flag or keyword beats an environment variable, which beats a file."""

import json
import os
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coherence_eval.files import Json, read_text
from coherence_eval.problems import UsageError, suggestion

VARIABLES = {
    "api_base": ("API_BASE", "OPENAI_BASE_URL"),
    "judge_api_base": ("JUDGE_API_BASE",),
    "illustrator_api_base": ("ILLUSTRATOR_API_BASE",),
    "images_root": ("IMAGES_ROOT",),
    "upstream_prompts": ("UPSTREAM_PROMPTS",),
    "official": ("OFFICIAL",),
}
_ADDRESSES = ("api_base", "judge_api_base", "illustrator_api_base")
_SUITE_SECTIONS = ("defaults", "benchmarks", "models")


@dataclass(frozen=True)
class Presets:
    values: Json = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    """The file that each value is from."""
    given: frozenset[str] = frozenset()
    """Every option that the user set, anywhere, even to its default. --official leaves these alone."""

    @classmethod
    def read(cls, paths: Iterable[Path], known: Collection[str]) -> "Presets":
        values, files = {}, {}
        for path in paths:
            for key, value in read_toml(path, "config").items():
                if (name := key.replace("-", "_")) not in known:
                    usual = suggestion(name, known) or "use a name from `run --help`, outside any [section]"
                    advice = "put API keys in environment variables instead" if "key" in name else usual
                    if name in _SUITE_SECTIONS:
                        advice = "this looks like a suite, so run it with `coherence-eval suite`"
                    raise UsageError(f"{path} has the unknown option '{key}': {advice}")
                values[name], files[name] = option_value(name, value), path
        return cls(values, files)

    @property
    def defaults(self) -> Json:
        """The values that stand in for flags. Which model an address is for depends on where it came from."""
        return {name: value for name, value in self.values.items() if name not in _ADDRESSES}

    def under_variables(self) -> Json:
        """The defaults, each replaced by its environment variable where that is set."""
        return {name: environment(*VARIABLES.get(name, ())) or value for name, value in self.defaults.items()}

    def source_of(self, option: str, value: object, variables: Iterable[str] | None = None) -> str | None:
        """The variable or file that gave an option this value, and the file that it overrides. None for a flag."""
        preset = self.values.get(option)
        for variable in VARIABLES[option] if variables is None else variables:
            if _same(environment(variable), value):
                overridden = preset is not None and not _same(preset, value)
                return f"{variable}, which overrides {option} in {self.files[option]}" if overridden else variable
        return f"{option} in {self.files[option]}" if _same(preset, value) else None


def read_toml(path: Path, kind: str) -> Json:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except OSError as error:
        raise UsageError(f"cannot read the {kind} file {path}: {error.strerror}") from None


def option_value(name: str, written: Any) -> Any:
    if isinstance(written, str) and name.endswith(("_body", "_options")):
        with suppress(ValueError):  # JSON in quotes, as a flag takes it
            return json.loads(written)
    return written


def environment(*names: str) -> str | None:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)


def _same(written: object, value: object) -> bool:
    return written is not None and Path(str(written).strip()) == Path(str(value).strip())
