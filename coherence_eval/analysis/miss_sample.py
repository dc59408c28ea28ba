"""A seeded sample of misses: even across models, and within a model in proportion to its misses in each domain."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from coherence_eval.files import digest
from coherence_eval.store.run import Run
from coherence_eval.upstream.error_files import misses_of

Miss = tuple[Path, str]
"""A result file, and the key of an item in it."""


def sample_misses(runs: Sequence[Run], size: int) -> set[Miss]:
    """The start of one fixed order, so a larger sample extends a smaller one."""
    models = [_misses_by_domain(run) for run in sorted(runs, key=_place)]
    turns = islice(take_turns([{name: len(misses) for name, misses in model.items()} for model in models]), size)
    return {models[model][domain].pop() for model, domain in turns}


def take_turns(counts: Sequence[dict[str, int]]) -> Iterator[tuple[int, str]]:
    """The model and the domain of each pick, given every model's number of misses by domain.

    Other models affect only the order in which a model first reaches its domains, and none of its later picks.
    """
    taken = [Counter[str]() for _ in counts]
    unreached = Counter(domain for model in counts for domain in model)

    def claim(model: int, domain: str) -> tuple[float, int, str]:
        # Each domain once, then Sainte-Laguë's method, which favours neither large domains nor small ones.
        had, misses = taken[model][domain], counts[model][domain]
        return (had + 0.5) / misses if had else 0, -misses, digest("domain", domain)

    while waiting := [model for model, misses in enumerate(counts) if taken[model].total() < sum(misses.values())]:
        while waiting:
            # A domain that no model has reached goes first, beginning with the one that the fewest models could reach.
            new = [
                (unreached[d], model, claim(model, d), d) for model in waiting for d in unreached.keys() & counts[model]
            ]
            if new:
                _, model, _, domain = min(new)
                del unreached[domain]
            else:
                model = waiting[0]
                _, domain = min((claim(model, name), name) for name in counts[model])
            waiting.remove(model)
            taken[model][domain] += 1
            yield model, domain


def _misses_by_domain(run: Run) -> dict[str, list[Miss]]:
    """Items are in the same order for every model, so models are judged on the same items where they can be."""
    found = defaultdict(list)
    for file in run.files:
        for key in misses_of(file):
            found[file.manifest.source].append((file.path, key))
    return {domain: sorted(misses, key=lambda miss: digest("miss", miss[1])) for domain, misses in found.items()}


def _place(run: Run) -> tuple[str, list[str], str]:
    """A run's turn follows from its model and its replies, so that renaming its folder changes nothing."""
    replies = (digest(key, (file.record(key) or {}).get("raw_output")) for file in run.files for key in misses_of(file))
    return digest("model", run.manifest.settings.get("model")), sorted(replies), run.label
