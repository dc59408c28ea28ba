"""The notes under a table of many runs, each said once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from coherence_eval.analysis.item_sets import whole
from coherence_eval.analysis.pairs import Pair
from coherence_eval.analysis.ranking import by_name
from coherence_eval.analysis.setting_differences import setting_notes
from coherence_eval.analysis.shared_items import count_changed, mixed_rules
from coherence_eval.analysis.titles import Titles
from coherence_eval.benchmarks.rules import OLD_RULES
from coherence_eval.store.run import Run
from coherence_eval.store.summary import problems


def merged_footnotes(runs: Sequence[Run], titles: Titles) -> list[str]:
    lines = titles.marks.notes
    if any(run.manifest.phase == "judge" for run in runs):
        lines.append("A judge's scores are model-labelled means over the judged items.")
    if any(run.stopped_early for run in runs):
        lines.append(
            "The means of a run that stopped early are biased by the stop, and are not official scores: "
            "to get official scores, run it without --against."
        )
    return lines


def merged_notes(runs: Sequence[Run], pairs: Sequence[Pair], titles: Titles) -> list[str]:
    """`pairs` are those that the table tests."""
    lines = [f"Prompt wording: {', '.join(dict.fromkeys(run.wording for run in runs))}."]
    lines += setting_notes(by_name(runs), titles)
    if faulty := [(run, found) for run in runs if (found := problems(whole(run)))]:
        first, found = faulty[0]
        lines += [f"{titles.of(first)} is incomplete: {problem}" for problem in found]
        if others := [run for run, _ in faulty[1:]]:
            lines.append(f"Also incomplete: {titles.listed(others)}. `stats` gives the causes.")
    warned: dict[str, list[Run]] = defaultdict(list)
    old: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        for kind in run.warnings:
            warned[kind].append(run)
        for rule in run.old_rules_with_unrecorded:
            old[rule].append(run)
    for kind, (first, *others) in warned.items():
        likewise = f" Likewise {titles.listed(others)}." if others else ""
        lines.append(f"{titles.of(first)}: {first.warnings[kind]}{likewise}")
    for rule, these in old.items():
        verb = "are" if len(these) > 1 else "is"
        lines.append(f"{titles.listed(these)} {verb} on the old rule for {rule.replace('_', ' ')}: {OLD_RULES[rule]}.")
    return [*lines, *mismatch_notes(pairs, titles)]


def mismatch_notes(pairs: Sequence[Pair], titles: Titles) -> Iterator[str]:
    """On the pairs that were not asked the same, merged for each first run."""
    mixed: dict[tuple[str, str], list[Run]] = defaultdict(list)
    changed: dict[tuple[str, int], list[Run]] = defaultdict(list)
    for first, second in pairs:
        if mix := mixed_rules(first, second):
            mixed[titles.of(first), " and ".join(mix).replace("_", " ")].append(second)
        if count := count_changed(first, second):
            changed[titles.of(first), count].append(second)
    for (name, rules), others in mixed.items():
        joint = "and" if len(others) == 1 else "and each of"
        yield f"{name} {joint} {titles.listed(others)} mix the old and the new rule for {rules}: their requests differ."
    for (name, count), others in changed.items():
        yield f"{count} ids have other right answers for {name} than for {titles.listed(others)}, and are left out."
