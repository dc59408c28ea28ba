"""Reading a suite's TOML file: its tables, with their keys checked and their paths resolved."""

import os
from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.registry import option_fields
from coherence_eval.config.options import Caps
from coherence_eval.config.presets import option_value, read_toml
from coherence_eval.files import Json, absolute
from coherence_eval.problems import UsageError, suggestion

ROLES = {"model": "", "illustrator": "illustrator_", "judge": "judge_"}
"""The option that names each role's model, and the prefix of that role's other options."""
CAPS = tuple(option.name for option in fields(Caps))

_KEY_VARIABLES = tuple(f"{prefix}api_key_env" for prefix in ROLES.values())
_OWN_KEYS = {
    "defaults": ("data", "output_dir", "group", *CAPS),
    "benchmarks": ("name", "data"),
    "models": ("model", "tag", "label", "group"),
}
_HEADINGS = {"defaults": "[defaults]", "benchmarks": "[[benchmarks]]", "models": "[[models]]"}
_TEXTS = ("name", "label", "group", "tag", *ROLES, *_KEY_VARIABLES)
_MOST_BYTES = 2**20


@dataclass(frozen=True)
class Entry:
    place: str
    """In words, for messages."""
    values: Json


@dataclass(frozen=True)
class SuiteFile:
    path: Path
    defaults: Json
    benchmarks: list[Entry]
    models: list[Entry]


def read_suite(path: Path) -> SuiteFile:
    if path.is_file() and path.stat().st_size > _MOST_BYTES:
        raise UsageError(f"{path} is over the limit of 1 MB for a suite: name its TOML file")
    document = read_toml(path, "suite")
    for key in (key for key in document if key not in _OWN_KEYS):
        name = key.replace("-", "_")
        is_option = not isinstance(document[key], list | dict) and name in _keys_of("defaults")
        advice = "put it under [defaults]" if is_option else suggestion(key, _OWN_KEYS)
        raise UsageError(f"{path} has the unknown section '{key}': {advice or 'use ' + ', '.join(_HEADINGS.values())}")
    if not isinstance(defaults := document.get("defaults", {}), dict):
        raise UsageError(f"{path}: write [defaults] once, in single brackets")
    benchmarks, models = (_entries(path, kind, document.get(kind)) for kind in ("benchmarks", "models"))
    return SuiteFile(path, _checked(path, "defaults", defaults, f"{path}, [defaults]"), benchmarks, models)


def beside(suite: Path, written: str) -> Path:
    return absolute(absolute(suite).parent / os.path.expanduser(written))


def overlaid(lower: Json, upper: Json) -> Json:
    """A key's variable is inherited only with its address, so that no key reaches another provider."""
    moved = (one for one in ROLES.values() if upper.get(f"{one}api_base") and not _same_address(one, lower, upper))
    dropped = {f"{prefix}api_key_env" for prefix in moved}
    return {name: value for name, value in lower.items() if name not in dropped} | upper


def _same_address(prefix: str, *tables: Json) -> bool:
    return len({table.get(f"{prefix}api_base", "").rstrip("/") for table in tables}) == 1


def _entries(path: Path, kind: str, tables: Any) -> list[Entry]:
    if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UsageError(f"{path} has no list of {kind}: give each one a {_HEADINGS[kind]} table, in double brackets")
    entries, required = [], _OWN_KEYS[kind][0]
    for number, table in enumerate(tables, start=1):
        place = f"{path}, {kind.removesuffix('s')} {number}"
        entries.append(Entry(place, _checked(path, kind, table, place)))
        if not entries[-1].values.get(required):
            raise UsageError(f'{place}: add {required} = "..."')
    return entries


def _checked(path: Path, kind: str, table: Json, place: str) -> Json:
    values: Json = {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) not in (known := _keys_of(kind)):
            raise UsageError(f"{place} has the unknown key '{key}': {_advice(name, kind, known)}")
        if name in values:
            raise UsageError(f"{place} has {name} twice: keep one")
        values[name] = _value(path, name, value, place) if name != "config" else value
    presets, included = values.pop("config", []), Json()
    for file in presets if isinstance(presets, list) else [presets]:
        preset = _value(path, "config", file, place)
        if "config" in (options := read_toml(preset, "config")):
            raise UsageError(f"{preset} names another config file: list both in the suite")
        included = overlaid(included, _checked(path, kind, options, f"{place}, through {file},"))
    return overlaid(included, values)


def _value(path: Path, name: str, value: Any, place: str) -> Any:
    if name == "tag" and type(value) is int:
        return str(value)
    is_path = name in _path_keys()
    if (is_path or name in _TEXTS or name.endswith("api_base")) and (not isinstance(value, str) or "\0" in value):
        raise UsageError(f"{place}: {name} must be text, in quotes")
    if is_path:
        return beside(path, value)
    return value.strip() if name in _TEXTS or name.endswith("api_base") else option_value(name, value)


def _advice(name: str, kind: str, known: Collection[str]) -> str:
    if name in CAPS:
        return "there is one cap for the whole suite, so put it under [defaults]"
    if name.endswith("api_key") or name == "key":
        return "keys belong in the environment, so name the variable with api_key_env"
    if (name, kind) in (("benchmark", "benchmarks"), ("name", "models")):
        return f"did you mean {_OWN_KEYS[kind][0]}?"
    if homes := [_HEADINGS[other] for other, keys in _OWN_KEYS.items() if name in keys]:
        return f"it belongs under {' or '.join(homes)}"
    if name == "benchmark":
        return "give each benchmark a [[benchmarks]] table with its name"
    return suggestion(name, known) or "see `run --help` for the valid names"


@cache
def _keys_of(kind: str) -> frozenset[str]:
    shared = {option.name for option in option_fields()} - {"benchmark", *CAPS}
    return frozenset({*shared, "reasks", "config", *_KEY_VARIABLES, *_OWN_KEYS[kind]})


@cache
def _path_keys() -> frozenset[str]:
    options = (option.name for option in option_fields() if "pathlib.Path" in str(option.type))
    return frozenset({"data", "output_dir", "config", *options})
