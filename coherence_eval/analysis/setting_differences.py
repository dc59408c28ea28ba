"""The settings besides the model in which runs differ, named by their flags."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from coherence_eval.analysis.titles import Titles
from coherence_eval.config.options import Illustrating, ImagePolicy, Judging, Sampling, Transport, flag
from coherence_eval.files import Json, digest
from coherence_eval.problems import one_line
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.manifest import Manifest
from coherence_eval.store.run import Run

_ROLES = {"answer": "", "illustrate": "illustrator", "judge": "judge"}
_ROLE_OPTIONS = {*vars(Judging()), *vars(Illustrating())}
_DEFAULTS = (
    vars(Sampling())
    | vars(ImagePolicy())
    | {"top_p": 1.0, "image_url_mode": Transport.image_url_mode, "official_cut": False}
)
_NAMED_ELSEWHERE = ("model", "benchmark", "variant", "prompt")
_NOT_SET = "not set"
_MOST_NAMED = 4

_SECRET_NAME = re.compile(r"key|token(?!s|iz)|secret|pass|auth|credential|header|cookie|signature", re.IGNORECASE)
# Any text in a JSON option may be a key, so only a short word or a few plain ones are shown.
_HARMLESS_TEXT = re.compile(r"(?!sk-|hf_)([\w<>|/.\s-]{0,15}|[a-z]{1,12}([ _]([a-z]{1,12}|\d)){1,4})")


@dataclass(frozen=True)
class SettingDifference:
    name: str
    runs: dict[str, list[Run]]
    """By their value as it is shown, in the order of the runs."""

    def __str__(self) -> str:
        return f"{self.name}: {' vs '.join(self.runs)}"

    def sentence(self, titles: Titles, total: int) -> str:
        usual = max(self.runs.values(), key=len)
        is_the_rest = len(usual) > _MOST_NAMED and sum(map(len, self.runs.values())) == total
        named = {
            value: titles.listed(runs, None) for value, runs in self.runs.items() if not (is_the_rest and runs is usual)
        }
        named |= {value: f"the other {len(usual)}" for value in self.runs if value not in named}
        return f"The runs differ in {self.name}: {'; '.join(f'{value} for {who}' for value, who in named.items())}."


def setting_differences(runs: Sequence[Run]) -> list[SettingDifference]:
    found: dict[str, SettingDifference] = {}
    for phase, role in _ROLES.items():
        manifests = [(run, _manifest(run, phase)) for run in runs]
        present = [(run, manifest) for run, manifest in manifests if manifest]
        recorded = [(run, manifest) for run, manifest in present if _is_recorded(manifest)]
        values = {flag(role): [(run, _model_in(run, phase)) for run in runs]} if role else {}
        values[f"{role} prompt wording ({flag(f'{role}_prompt'.lstrip('_'))} or --official)".strip()] = (
            [] if phase == "illustrate" else _wordings(present)
        )
        for name, inherited, shown in _settings(recorded, role):
            # A judge that follows the model's own flag adds nothing to what that flag's line says.
            if not (inherited in found and _by_value(shown) == found[inherited].runs):
                values[name] = shown
        values[f"the settings that the {role or 'model'} did not apply"] = [
            (run, ", ".join(map(_unapplied, sorted(manifest.not_applied))) or "none") for run, manifest in recorded
        ]
        grouped = {name: _by_value(shown) for name, shown in values.items()}
        found |= {name: SettingDifference(name, groups) for name, groups in grouped.items() if len(groups) > 1}
    return list(found.values())


def setting_notes(runs: Sequence[Run], titles: Titles) -> list[str]:
    lines = [difference.sentence(titles, len(runs)) for difference in setting_differences(runs)]
    unknown = [(run, manifest) for run in runs if (manifest := _manifest(run, "answer")) and not _is_recorded(manifest)]
    for is_theirs, files in ((True, "The published harness's files"), (False, "Outside predictions")):
        if these := [run for run, manifest in unknown if (manifest.format_version == 0) == is_theirs]:
            lines.append(f"{files} record no settings, so those of {titles.listed(these)} are unknown.")
    return lines


def _manifest(run: Run, phase: str) -> Manifest | None:
    """A run may hold files that we resumed beside files that we did not, and only the former have settings."""
    manifests = (one.manifest for file in run.files for one in file.phases if one.manifest.phase == phase)
    return max(manifests, key=lambda manifest: manifest.format_version, default=None)


def _is_recorded(manifest: Manifest) -> bool:
    return manifest.format_version > 0 and not capabilities(manifest.settings.get("model") or "").imported


def _model_in(run: Run, phase: str) -> str:
    for file in run.files[0].phases:
        if file.manifest.phase == phase:
            model = str(file.manifest.settings["model"])
            # Every function has one name in the settings, but its own folder.
            return f"{model} ({file.path.parent.name.partition('-by-')[2]})" if capabilities(model).anonymous else model
    return "none"


def _wordings(manifests: Sequence[tuple[Run, Manifest]]) -> list[tuple[Run, str]]:
    """Whose wording each has, with a hash where that alone would not tell two apart."""
    prompts = [(run, str(one.settings.get("prompt", one.wording))) for run, one in manifests]
    hashed = {prompt for _, prompt in prompts if " " in prompt}

    def shown(prompt: str) -> str:
        whose = prompt.partition(" ")[0]
        has_rival = sum(other.startswith(f"{whose} ") for other in hashed) > 1
        return f"{whose} ({digest(prompt)[:6]})" if prompt in hashed and (has_rival or whose == "custom") else whose

    return [(run, shown(prompt)) for run, prompt in prompts if prompt != "unknown"]


def _settings(
    manifests: Sequence[tuple[Run, Manifest]], role: str
) -> Iterator[tuple[str, str | None, list[tuple[Run, str]]]]:
    """Each setting that a run changed: its name, the model's flag if the role has none of its own, and the values."""
    flat = [(run, dict(_flattened(manifest.settings))) for run, manifest in manifests]
    for path in dict.fromkeys(path for _, settings in flat for path in settings):
        option, *keys = path
        values = [settings[path] for _, settings in flat if path in settings]
        if option in _NAMED_ELSEWHERE or (option in _DEFAULTS and all(one == _DEFAULTS[option] for one in values)):
            continue
        is_secret = any(map(_SECRET_NAME.search, keys))
        shown = [(run, _shown(settings[path], is_secret) if path in settings else _NOT_SET) for run, settings in flat]
        has_own_flag = f"{role}_{option}" in _ROLE_OPTIONS
        name = f"{flag(f'{role}_{option}' if has_own_flag else option)} {'.'.join(keys)}".strip()
        if option == "version":
            yield "the benchmark's version", None, shown
        elif role and not has_own_flag:
            yield f"the {role}'s {name}", name, shown
        else:
            yield name, None, shown


def _flattened(settings: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, (*path, name))
        else:
            yield (*path, name), value


def _shown(value: Any, is_secret: bool) -> str:
    if not isinstance(value, bool | None) and (is_secret or not _is_harmless(value)):
        return f"a hidden value ({digest(value)[:6]})"
    if value is None:
        return _NOT_SET
    if isinstance(value, str) and value.isprintable() and value.strip() == value != "":
        return value
    text = json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{one_line(text, 50)} ({digest(value)[:6]})"


def _is_harmless(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_harmless, value))
    return bool(_HARMLESS_TEXT.fullmatch(value)) if isinstance(value, str) else not isinstance(value, dict)


def _unapplied(name: str) -> str:
    return flag(name) if name in _DEFAULTS else name


def _by_value(shown: Sequence[tuple[Run, str]]) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = defaultdict(list)
    for run, value in shown:
        groups[value].append(run)
    return dict(groups)
