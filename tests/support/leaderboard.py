"""Stored runs of every built-in benchmark, with as many groups as the real data has."""

from random import Random

from coherence_eval.benchmarks.leaderboards import LEADERBOARDS
from coherence_eval.benchmarks.multiple_choice.mmmu import SUBJECTS
from tests.support.data import DOMAINS
from tests.support.tables import store_run

_SUBJECTS = [{"discipline": discipline, "subject": subject} for subject, discipline in SUBJECTS.items()]
GROUPS = {
    "coherence": [{"domain": name, "difficulty": level} for name in DOMAINS for level in ("easy", "medium", "hard")],
    "mir": [{"category": name} for name in ("Sequential", "Spatial", "Analytical")],
    "alignmmbench": [{"task": name} for name in LEADERBOARDS["alignmmbench"].groups],
    "mmie": [{"category": name} for name in LEADERBOARDS["mmie"].groups],
    "interleavedbench": [{"task": f"wikihow_next_step_{letter}"} for letter in "abcdefghij"],
    "mmmu": _SUBJECTS,
    "mmmu-pro": _SUBJECTS,
    "blink": [{"task": f"Functional_Correspondence_{number}"} for number in range(14)],
    "muirbench": [{"task": f"Geographic Understanding {number}"} for number in range(12)],
    "choice": [{"category": f"structuralized_imagetext_understanding_{number}"} for number in range(20)],
}
_RATINGS = {"alignmmbench": range(1, 11), "interleavedbench": range(6), "mmie": (0, 0.5, 1)}


def store_everything(tag, skill=0.6, repeats=2, **listing):
    random = Random(tag)

    def store(benchmark, variant=""):
        groups, ratings = GROUPS[benchmark], _RATINGS.get(benchmark)
        count = repeats * len(groups)
        scores = [random.choice(ratings) if ratings else int(random.random() < skill) for _ in range(count)]
        store_run(tag, benchmark, scores, groups, variant=variant, judge=ratings and "gpt-4o", **listing)

    for benchmark in GROUPS:
        store(benchmark)
    for variant in ("ablation_text_only", "ablation_image_only", "pairwise"):
        store("coherence", variant)
    store("mmmu-pro", "vision")
