"""The columns that benchmarks' own leaderboards have beyond plain means. They need only a run's stored rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from coherence_eval.benchmarks.base import UNSEEN, Metric, Row, split
from coherence_eval.metrics import alignment_score

PUBLISHED_COUNTS = {"SA": 5005, "PBL": 11482, "MSR": 3616}
_SCORE, _RATING = Metric("score", "Score", optional=True), "rating"
_PUBLISHED_ID = re.compile(r"\d{8}-(\d)")
# A few failed requests should not cost a full run its alignment score.
_MOST_BROKEN_SHARE = 0.05
_STANDARD, _VISION = ("", "cot"), ("vision", "vision-cot")


@dataclass(frozen=True)
class Figure:
    value: float | None
    reason: str | None = None
    """Why there is no value."""
    strata: Sequence[tuple[float, Sequence[float]]] = ()
    """Where the value is a stratified mean, each stratum's weight and scores. Only such a value gets an interval."""


@dataclass(frozen=True)
class Column:
    metric: Metric
    figure: Callable[[Sequence[Row]], Figure]
    """From all the rows of a run."""
    meaning: str
    ranks: bool = False


@dataclass(frozen=True)
class Combined:
    """The figure that a paper makes of one model's variants."""

    metric: Metric
    value: Callable[[Mapping[str, float]], float | None]
    """From the score of each variant."""
    variants: tuple[str, ...]
    meaning: str


@dataclass(frozen=True)
class Leaderboard:
    columns: tuple[Column, ...] = ()
    groups: tuple[str, ...] | None = ()
    """The order of the paper's groups, or None where its table has no groups."""
    overall: Mapping[str, str] = field(default_factory=dict)
    """The metrics that the paper gives over all items, with their headings."""
    score_names: Mapping[str, str] = field(default_factory=dict)
    """What a metric is called within one group, where its label does not fit there."""
    has_spaces_in_groups: bool = False
    """The paper writes a space where the data's name of a group has an underscore."""
    combined: Combined | None = None


def weighted_average(categories: Mapping[str, float]) -> float | None:
    """MMIE's AVG: each category weighs as in the whole dataset, however many of its items were judged."""
    if categories.keys() != PUBLISHED_COUNTS.keys():
        return None
    return sum(categories[name] * count for name, count in PUBLISHED_COUNTS.items()) / sum(PUBLISHED_COUNTS.values())


def paraphrase_ratings(rows: Sequence[Row]) -> list[list[float]]:
    """AlignMMBench's ratings, by group of paraphrases."""
    groups = ([row.scores[_RATING] for row in group if _RATING in row.scores] for group in _paraphrases(rows))
    return list(filter(None, groups))


def _mmmu_pro_overall(scores: Mapping[str, float]) -> float | None:
    settings = [[scores[name] for name in names if name in scores] for names in (_STANDARD, _VISION)]
    return sum(map(max, settings)) / 2 if all(settings) else None


def _weighted_figure(rows: Sequence[Row]) -> Figure:
    judged = split((row for row in rows if _SCORE.name in row.scores), "category")
    if absent := [name for name in PUBLISHED_COUNTS if name not in judged]:
        return Figure(None, f"no item of {' or '.join(absent)} has a score")
    strata = [(count, [row.scores[_SCORE.name] for row in judged[name]]) for name, count in PUBLISHED_COUNTS.items()]
    return Figure(weighted_average({name: _SCORE.mean(judged[name]) or 0 for name in PUBLISHED_COUNTS}), strata=strata)


def _alignment_figure(rows: Sequence[Row]) -> Figure:
    rated = [group for group in _paraphrases(rows) if any(_RATING in row.scores for row in group)]
    first = min([1, *_numbers(rows)])
    if sum(_is_broken_up(group, first) for group in rated) > _MOST_BROKEN_SHARE * len(rated):
        return Figure(None, "it covers a sample that breaks groups of paraphrases up, which inflates the score")
    ratings = paraphrase_ratings(rows)
    if all(len(group) < 2 for group in ratings):
        return Figure(None, "no group of paraphrases has two ratings")
    score = alignment_score(ratings)
    return Figure(score, None if score else "the ratings agree within every group of paraphrases, so it is infinite")


def _paraphrases(rows: Sequence[Row]) -> list[list[Row]]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.cluster or row.key].append(row)
    return list(groups.values())


def _is_broken_up(group: Sequence[Row], first: int) -> bool:
    """Earlier releases did not record what a sample left out, but the published ids number a group's rows in turn."""
    has_gap = max(_numbers(group), default=first) - first >= len(group)
    return has_gap or any(row.status in UNSEEN for row in group)


def _numbers(rows: Sequence[Row]) -> list[int]:
    return [int(found[1]) for row in rows if (found := _PUBLISHED_ID.fullmatch(row.key))]


_WEIGHTED_AVERAGE = Column(
    Metric("weighted_average", "Weighted avg"),
    _weighted_figure,
    "the leaderboard's AVG, which weights SA, PBL and MSR by their sizes in the whole dataset",
    ranks=True,
)
_ALIGNMENT_SCORE = Column(
    Metric("alignment_score", "Alignment score", percent=False),
    _alignment_figure,
    "one over the mean standard deviation of the ratings within groups of paraphrases",
)
_ALIGNMMBENCH_TASKS = (
    *("Description", "Recognition", "Counting", "OCR", "Meme", "Knowledge"),
    *("Reasoning", "Chart", "Problem", "Comparison", "Writing"),
    *("Coherence", "Incoherence"),
)
_MMMU_PRO_OVERALL = Combined(
    Metric("combined", "Combined"),
    _mmmu_pro_overall,
    (*_STANDARD, *_VISION),
    "the mean of standard-10 and vision, each with its better prompt",
)
_ACCURACY = {"accuracy": "Overall"}

NAMES = {
    name.lower(): name
    for name in (
        *("COHERENCE", "MIR", "AlignMMBench", "MMIE", "InterleavedBench"),
        *("MMMU", "MMMU-Pro", "BLINK", "MuirBench", "choice"),
    )
}
"""Each built-in benchmark as its authors write it."""

DIRECTIONS = {"distractor_rate": True, "position_bias": None}
"""`lower_is_better` of built-in metrics, which runs of earlier releases did not store."""

LEADERBOARDS = {
    "alignmmbench": Leaderboard((_ALIGNMENT_SCORE,), _ALIGNMMBENCH_TASKS, {"average": "Avg"}, {"average": "Ratings"}),
    "mmie": Leaderboard((_WEIGHTED_AVERAGE,), tuple(PUBLISHED_COUNTS), {"score": "Item mean"}, {"score": "Scores"}),
    "choice": Leaderboard(overall=_ACCURACY),
    **dict.fromkeys(("mmmu", "blink", "muirbench"), Leaderboard(overall=_ACCURACY, has_spaces_in_groups=True)),
    "mmmu-pro": Leaderboard(overall=_ACCURACY, has_spaces_in_groups=True, combined=_MMMU_PRO_OVERALL),
    "interleavedbench": Leaderboard(
        groups=None,
        score_names={"average": "Ratings"},
        has_spaces_in_groups=True,
        overall={
            "text_quality": "Text quality",
            "perceptual_quality": "Perceptual quality",
            "image_coherence": "Image coherence",
            "text_image_coherence": "Text-image coherence",
            "helpfulness": "Helpfulness",
            "average": "Avg",
        },
    ),
}
"""By the benchmark's name."""
