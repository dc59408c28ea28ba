"""The page itself: the overviews as HTML, with the styles, the scripts and the list's data inside."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from coherence_eval.analysis.item_sets import Identity
from coherence_eval.analysis.miss_tables import short_titles
from coherence_eval.analysis.names import titles
from coherence_eval.analysis.report.charts import charts_of, span
from coherence_eval.analysis.report.leaderboard import leaderboard
from coherence_eval.analysis.report.leads import Leads
from coherence_eval.analysis.report.page_data import index_data, with_list
from coherence_eval.analysis.report.task import Task
from coherence_eval.analysis.tables import task_title
from coherence_eval.files import Json, encoded, natural_order
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run

_SOURCES = Path(__file__).with_name("page")
_SIGNATURE = b'<meta name="generator" content="coherence-eval">'
_PALETTE = ("#4a6be0", "#eb9a2f", "#22a58a", "#cf5f9b", "#8a6fd6", "#58b4e0", "#a8a030", "#8b909b")
_GOLDEN_ANGLE = 137.508
_PLACE_OF_DATA = "<the data>"
"""No user's text can hold it, since the template escapes that."""


@dataclass(frozen=True)
class Model:
    id: str
    """What an address calls it."""
    title: str
    short: str
    mark: str
    colour: int


class Page:
    """Of tasks whose cases have been read."""

    def __init__(self, runs: Sequence[Run], tasks: Sequence[Task]) -> None:
        self._tasks, self._models = tasks, _models(tasks)
        leads = {name: Leads([run for run in runs if run.task == name]) for name in {run.task for run in runs}}
        self._leads = [leads[task.runs[0].task] for task in tasks]
        self._overviews = [
            {
                "title": task_title(task.runs),
                "models": models,
                "size": span(len(run.rows) for run in task.runs),
                "sizes": [len(run.rows) for run in task.runs],
                "board": leaderboard(task.runs, own),
                "charts": charts_of(task),
            }
            for task, models, own in zip(tasks, self._models, self._leads, strict=True)
        ]

    def html(self, listed: Sequence[Sequence[Identity]], contents: Mapping[str, object]) -> bytes:
        """`listed` has the items of each task that can be opened, and `contents` says where they are."""
        tasks = (
            index_data(task, own, {"models": list(map(asdict, models)), "leads": _sentences(task.runs, leads)})
            for task, own, models, leads in zip(self._tasks, listed, self._models, self._leads, strict=True)
        )
        count = 1 + max(model.colour for models in self._models for model in models)
        pages = Environment(
            loader=FileSystemLoader(_SOURCES),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        frame = pages.get_template("index.html.jinja").render(
            tasks=self._overviews,
            colours=map(_colour, range(count)),
            styles=_joined("*.css"),
            scripts=_joined("*.js"),
            data=_PLACE_OF_DATA,
        )
        return encoded(frame).replace(_PLACE_OF_DATA.encode(), with_list(dict(contents), "tasks", tasks))


def refuse_to_overwrite(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if (start := file.read(1000)) and _SIGNATURE not in start:
                raise UsageError(f"{path} is not a report, and would be overwritten: choose another --output")


def _models(tasks: Sequence[Task]) -> list[list[Model]]:
    """A tag has one colour in every task. Where a task has two runs of it, the second has another."""
    keys: list[dict[str, tuple[str, int]]] = []
    for task in tasks:
        taken, own = Counter[str](), {}
        for run in sorted(task.runs, key=lambda run: run.label):
            own[run.label] = run.tag, taken[run.tag]
            taken[run.tag] += 1
        keys.append(own)
    everyone = sorted({key for own in keys for key in own.values()}, key=lambda k: (k[1], natural_order(k[0]), k[0]))
    models = []
    for task, own in zip(tasks, keys, strict=True):
        long, short = titles(task.runs), short_titles(task.runs)
        models.append(
            [Model(r.label, long[r.label], short[r.label], r.mark, everyone.index(own[r.label])) for r in task.runs]
        )
    return models


def _colour(index: int) -> str:
    if index < len(_PALETTE):
        return _PALETTE[index]
    return f"hsl({index * _GOLDEN_ANGLE % 360:.0f} 62% {(38, 70, 52)[index % 3]}%)"


def _sentences(runs: Sequence[Run], leads: Leads) -> Json:
    """By the places of two runs."""
    pairs = ((i, j, leads.between(runs[i], runs[j])) for i, j in combinations(range(len(runs)), 2))
    return {f"{i} {j}": lead.sentence for i, j, lead in pairs if lead}


def _joined(pattern: str) -> str:
    """A page that is opened from a disk cannot import modules, so the files share one scope."""
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(_SOURCES.glob(pattern)))
