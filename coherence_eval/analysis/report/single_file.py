"""The report as one page that can be mailed: the whole overview, and a sample of the items."""

from collections.abc import Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path

from pybase64 import b64encode_as_string

from coherence_eval.analysis.item_sets import Identity
from coherence_eval.analysis.report.page import Page, refuse_to_overwrite
from coherence_eval.analysis.report.page_data import LONGEST_REPLY, CaseData, as_script
from coherence_eval.analysis.report.pictures import InlinePictures
from coherence_eval.analysis.report.task import Case, Task, tasks_of
from coherence_eval.console import say
from coherence_eval.files import Json, digest, encoded, write_atomically
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run

MOST_ITEMS = 200
MOST_BYTES = 19_900_000
_SHORTEST_REPLY = 300
_LEAST_FOR_A_PICTURE, _FAIR_FOR_A_PICTURE = 1_500, 9_000
_PICTURE_OVERHEAD = 60
"""Its name and the start of its address."""

_Chosen = tuple[int, Identity]
"""An item, with the number of its task."""


def write_single_file(
    runs: Sequence[Run], output: Path, errors: Path | None, data: Path | None, images_root: Path | None
) -> Path:
    refuse_to_overwrite(output)
    tasks = tasks_of(runs, errors)
    sample = _sample(tasks)
    wanted, cases = set(sample), dict[_Chosen, Case]()
    for number, task in enumerate(tasks):
        every = zip(task.items, task.cases(data, images_root), strict=True)
        cases |= {(number, identity): case for identity, case in every if (number, identity) in wanted}
    page = Page(runs, tasks)
    while not (html := _fitted(page, tasks, {one: case for one, case in cases.items() if one in wanted})):
        if not wanted:
            raise UsageError("the overview alone is over 20 MB: name fewer results, or leave out --single-file")
        wanted = set(sample[: len(wanted) * 3 // 4])
    write_atomically(output, [html])
    if len(wanted) < (total := sum(len(task.items) for task in tasks)):
        reason = ", since more would not fit into 20 MB" * (len(wanted) < len(sample))
        say(
            f"The page holds a seeded sample of {len(wanted)} of the {total:,} items{reason}. "
            "Its scores cover all the items."
        )
    return output


def _sample(tasks: Sequence[Task]) -> list[_Chosen]:
    """From each task in turn. The order is that of `--limit`, so variants and small runs show the same items."""
    orders = [
        [(number, identity) for identity in sorted(task.items, key=lambda one: digest("sample", task.items[one].key))]
        for number, task in enumerate(tasks)
    ]
    return list(islice((one for turn in zip_longest(*orders) for one in turn if one), MOST_ITEMS))


def _fitted(page: Page, tasks: Sequence[Task], cases: Mapping[_Chosen, Case]) -> bytes | None:
    """Long replies lose their middle until the pictures have a fair share. None if that is not enough."""
    listed = [[identity for own, identity in cases if own == number] for number in range(len(tasks))]
    pictures, longest = InlinePictures(), LONGEST_REPLY
    frame = len(page.html(listed, {"items": {}, "pictures": {}}))
    while True:
        items: Json = {
            f"{number}-{place}": CaseData(tasks[number], pictures.name, longest).of(cases[number, identity])
            for number, identities in enumerate(listed)
            for place, identity in enumerate(identities)
        }
        count = len(pictures.by_name)
        left = MOST_BYTES - frame - len(encoded(as_script(items)))
        room = (left - _PICTURE_OVERHEAD * count) * 3 // 4
        if room >= min(_FAIR_FOR_A_PICTURE * count, MOST_BYTES // 2) or longest == _SHORTEST_REPLY:
            break
        longest = max(longest // 2, _SHORTEST_REPLY)
    if room < _LEAST_FOR_A_PICTURE * count:
        return None
    inline = {name: f"data:image/webp;base64,{b64encode_as_string(one)}" for name, one in pictures.within(room).items()}
    html = page.html(listed, {"items": items, "pictures": inline})
    return html if len(html) <= MOST_BYTES else None
