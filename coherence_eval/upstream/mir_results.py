"""The results of MIR's difficulty sampler: a row for each sample, whose id is its item's position in the data."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt

from coherence_eval.benchmarks.base import Source
from coherence_eval.benchmarks.mir import Mir
from coherence_eval.benchmarks.mir_rows import parse_item
from coherence_eval.benchmarks.schema import Words
from coherence_eval.console import say
from coherence_eval.data.dataset import data_files, explain
from coherence_eval.data.readers import Fault, read_rows
from coherence_eval.files import Json
from coherence_eval.problems import UsageError

_THEY_SKIP = 12_500


class _Sample(BaseModel):
    id: NonNegativeInt
    sample_id: NonNegativeInt
    response: Words


@dataclass(frozen=True)
class Sampled:
    rows: list[tuple[int, Json] | Fault]
    """One for each item, as outside predictions."""
    samples: int


def is_sampler_file(path: Path) -> bool:
    return "sample_id" in next((found[1] for found in read_rows(path) if not isinstance(found, Fault)), {})


def read_sampled(path: Path, data: Path | None, skipped: int | None) -> Sampled:
    if data is None:
        raise UsageError(f"the ids of {path} are positions in a data file: name that file with --data")
    responses, lines, faults = _by_position(path)
    if not responses:
        raise UsageError(f"{faults[0]}, and no other row can be read either")
    keys = _keys_in_order(data)
    start = _start(path, max(responses) + 1, len(keys), skipped)
    samples = Counter(map(len, responses.values())).most_common(1)[0][0]
    rows: list[tuple[int, Json] | Fault] = [*faults]
    for position, texts in responses.items():
        if len(texts) != samples:
            rows.append(
                Fault(path, lines[position], f"id {position} has {len(texts)} samples, and most have {samples}")
            )
        elif key := keys[start + position]:
            rows.append((lines[position], {"id": key, "responses": [texts[number] for number in sorted(texts)]}))
    return Sampled(rows, samples)


def _by_position(path: Path) -> tuple[dict[int, dict[int, str]], dict[int, int], list[Fault]]:
    responses: dict[int, dict[int, str]] = defaultdict(dict)
    lines, faults = dict[int, int](), []
    for found in read_rows(path):
        if isinstance(found, Fault):
            faults.append(found)
            continue
        try:
            sample = _Sample.model_validate(found[1])
            if sample.sample_id in responses[sample.id]:
                raise ValueError(f"a second sample {sample.sample_id} for id {sample.id}")
        except ValueError as error:
            faults.append(Fault(path, found[0], explain(error)))
            continue
        responses[sample.id][sample.sample_id] = sample.response
        lines.setdefault(sample.id, found[0])
    return responses, lines, faults


def _keys_in_order(data: Path) -> list[str | None]:
    """A row that cannot be read has no key, and still has its position."""
    file, *others = data_files(Mir, data)
    if others:
        raise UsageError(f"{data} holds several data files: name the one that the sampler read with --data")
    keys: list[str | None] = []
    for found in read_rows(file):
        try:
            keys.append(parse_item({} if isinstance(found, Fault) else found[1], Source(file, file.parent)).key)
        except ValueError:
            keys.append(None)
    return keys


def _start(path: Path, span: int, rows: int, skipped: int | None) -> int:
    """The published script skips the data's first rows, and users edit that. A wrong guess would score other items."""
    if skipped is None and span + _THEY_SKIP < rows:
        raise UsageError(
            f"{path} covers {span:,} of the data's {rows:,} rows, and does not say where it starts: give "
            f"--skipped-rows {_THEY_SKIP} if the sampler ran as published, or the number of rows that yours skipped"
        )
    if skipped is None and span != rows:
        skipped = _THEY_SKIP if span + _THEY_SKIP == rows else 0
        say(f"Taking id 0 of {path.name} to be row {skipped + 1:,} of the data. --skipped-rows sets another start.")
    if not 0 <= (skipped or 0) <= rows - span:
        raise UsageError(
            f"the ids of {path} run to {span - 1:,}, past the end of the data's {rows:,} rows: name the file that "
            "the sampler read with --data, and check --skipped-rows"
        )
    return skipped or 0
