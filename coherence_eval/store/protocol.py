"""Whose way of asking and scoring a run followed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from coherence_eval.config.options import flag
from coherence_eval.files import digest
from coherence_eval.problems import one_line
from coherence_eval.runners.capabilities import INPUT_PICTURES
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.manifest import Manifest

OFFICIAL, OURS, UPSTREAM = "official", "ours", "upstream"
OUTSIDE_ANSWERS = "outside answers"
_PRESCRIBED = ("max_tokens", "temperature", "top_p", "extra_body")


@dataclass(frozen=True)
class Protocol:
    """Scores are comparable only where their protocols are equal."""

    name: str
    """official, ours, or upstream for the files of the authors' own code, which do not record their settings."""
    departures: tuple[str, ...] = ()
    """Each flag that makes it differ from what its name stands for."""

    def __str__(self) -> str:
        joint = "except" if self.name == OFFICIAL else "with"
        return f"{self.name}, {joint} {', '.join(self.departures)}" if self.departures else self.name


def protocol_of(files: Sequence[Sequence[Manifest]]) -> Protocol:
    """From the manifests of each result file's phases."""
    names = sorted({_name(phases) for phases in files})
    departures = (one for phases in files for manifest in phases for one in _departures(manifest, _name(phases)))
    return Protocol(" and ".join(names), tuple(dict.fromkeys(departures)))


def _name(phases: Sequence[Manifest]) -> str:
    if any(manifest.official for manifest in phases):
        return OFFICIAL
    last = phases[-1]
    their_verdicts = last.by_judge and capabilities(last.settings["model"]).imported
    return UPSTREAM if last.format_version == 0 or their_verdicts else OURS


def _departures(manifest: Manifest, name: str) -> Iterator[str]:
    if manifest.phase == "answer" and manifest.benchmark_options.get("own_pictures"):
        yield "--own-pictures"
    if INPUT_PICTURES in manifest.not_applied:
        yield "an illustrator that cannot edit"
    if manifest.official:
        yield from (_shown(manifest, *departure) for departure in manifest.official.departures.items())
        if unused := [setting for setting in _PRESCRIBED if setting in manifest.not_applied]:
            yield f"{' and '.join(unused)} not applied{' by the judge' * manifest.by_judge}"
        if manifest.by_judge and manifest.wording == "ours":
            yield "our judge prompt"
    elif name == OFFICIAL and manifest.phase == "answer" and manifest.wording == "custom":
        yield _shown(manifest, "prompt", True)
    elif name == OFFICIAL and manifest.by_judge:
        yield "--judge without --official"
    elif name == OURS and manifest.phase != "illustrate":
        if manifest.wording == "custom":
            yield _shown(manifest, "judge_prompt" if manifest.by_judge else "prompt", True)
        if manifest.wording == "upstream":
            yield "--upstream-prompts"
        if capabilities(manifest.settings["model"] or "").imported:
            yield OUTSIDE_ANSWERS
        # Upstream's wording is easily taken for its whole protocol, so our pixels are named beside it.
        elif (images := manifest.settings.get("images", "upright")) != "upright" or manifest.wording == "upstream":
            yield _shown(manifest, "images", images)
        if manifest.settings.get("official_cut"):
            yield "--official-cut"


def _shown(manifest: Manifest, option: str, value: object) -> str:
    if " " in option:
        return option
    content = manifest.settings.get(option.removeprefix("judge_"))
    if value is True and isinstance(content, str | dict):
        # A file or a JSON object is too long for a table, and two of them must not pass for one.
        return f"{flag(option)} ({digest(content)[:6]})"
    if value is False:
        return flag(f"no_{option}")
    if isinstance(value, float):
        return f"{flag(option)} {value:g}"
    return flag(option) if value is True else f"{flag(option)} {one_line(value, 80)}"
