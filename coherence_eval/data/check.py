"""Everything that can be known of a run before a model is asked."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Call, Metric, Row
from coherence_eval.benchmarks.registry import open_benchmarks
from coherence_eval.benchmarks.table_benchmark import row_notes
from coherence_eval.config.model import Model
from coherence_eval.config.official import as_prescribed
from coherence_eval.config.options import ImagePolicy, Options
from coherence_eval.console import progress, say
from coherence_eval.data import images
from coherence_eval.data.dataset import Dataset, data_files
from coherence_eval.data.implied import with_implied_options
from coherence_eval.data.readers import Fault
from coherence_eval.data.tokens import PIXELS_PER_TOKEN, UTF8_BYTES_PER_TOKEN, estimate_text_tokens
from coherence_eval.messages import Failure, Picture, Reply, Request

_NOTED_ROWS = 50
MIN_SIDE = 28
"""Qwen2.5-VL's processor may refuse a picture with a shorter side."""


@dataclass(frozen=True)
class Size:
    item: str = ""
    pictures: int = 0
    bytes: int = 0
    tokens: int = 0
    longest_reply: int = 0
    source: str = ""
    variant: str = ""


@dataclass(frozen=True)
class Sent:
    """A picture as a request would hold it."""

    width: int
    height: int
    bytes: int

    @property
    def tokens(self) -> int:
        return -(-self.width * self.height // PIXELS_PER_TOKEN)


@dataclass
class Findings:
    items: int
    faults: list[Fault]
    metric: Metric | None
    """The first that tables will show."""
    rows: list[Row]
    """One for each item, without scores."""
    groups: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    pictures: int = 0
    needs_judge: int = 0
    notes: list[str] = field(default_factory=list)
    requests: list[Size] = field(default_factory=list)
    judge_requests: list[Size] = field(default_factory=list)
    """Those on a short answer in plain text, which no parser can read."""
    small: dict[Picture, Fault] = field(default_factory=dict)
    """Each picture with a side under MIN_SIDE, and the first row that shows it."""


def check_data(data: Path, options: Options, *, decode: bool = True, judged: bool = False) -> Findings:
    """Without `decode`, pictures are only counted."""
    say(*options.overrides())
    options = with_implied_options(options, data)
    benchmarks = open_benchmarks(options.selection.benchmark, options.variant)
    say(*benchmarks[0].official.notes if benchmarks[0].official else ())
    models = {benchmark: api_model(benchmark, options) for benchmark in benchmarks}
    dataset = Dataset(benchmarks[0], data_files(benchmarks[0], data), options.selection.images_root)
    selected = dataset.sample(options.selection.limit)
    for benchmark in benchmarks:
        benchmark.survey(dataset.items())
    metric = next((one for one in (*benchmarks[0].metrics, *benchmarks[0].judge_metrics) if one.headline), None)
    rows = [Row(entry.source.name, entry.key, "missing", entry.groups, {}, entry.cluster) for entry in selected]
    findings = Findings(len(selected), list(dataset.faults), metric, rows)
    findings.needs_judge = sum(entry.key in benchmarks[0].needs_judge for entry in selected)
    findings.notes = row_notes(benchmarks[0], _NOTED_ROWS)
    planned = []
    for entry in progress(selected, "building requests", "item"):
        for grouping, name in entry.groups.items():
            findings.groups[grouping][name] += 1
        item, requests = dataset.item(entry), []
        for benchmark, model in models.items():
            calls = benchmark.ask(item)
            verdicts = _judge_calls(benchmark, item, calls) if judged else []
            known = Size(entry.key, source=entry.source.name, variant=benchmark.variant)
            for sizes, asked in ((findings.requests, calls), (findings.judge_requests, verdicts)):
                requests += [(sizes, _with_text(known, call.request, model), call.request.pictures) for call in asked]
        planned.append((entry, requests))
    pictures = list(dict.fromkeys(picture for _, requests in planned for *_, shown in requests for picture in shown))
    findings.pictures = len(pictures)
    policy = models[benchmarks[0]].policy
    measured = _measure_all(pictures, policy) if decode else dict.fromkeys(pictures, Sent(MIN_SIDE, MIN_SIDE, 0))
    for entry, requests in planned:
        own = {picture: measured[picture] for *_, shown in requests for picture in shown}
        place = f"{entry.source.path}:{entry.line}: "
        causes = dict.fromkeys(size for size in own.values() if isinstance(size, str))
        findings.faults += [Fault(entry.source.path, entry.line, cause.removeprefix(place)) for cause in causes]
        for picture, size in own.items():
            if isinstance(size, Sent) and min(size.width, size.height) < MIN_SIDE:
                cause = f"{picture.path or 'a picture in memory'} is sent as {size.width} x {size.height} px"
                findings.small.setdefault(picture, Fault(entry.source.path, entry.line, cause))
        for sizes, text, shown in requests:
            parts = [size for picture in shown if isinstance(size := measured[picture], Sent)]
            sent = UTF8_BYTES_PER_TOKEN * text.tokens + sum(part.bytes for part in parts)
            tokens = text.tokens + sum(part.tokens for part in parts)
            sizes.append(replace(text, pictures=len(shown), bytes=sent, tokens=tokens))
    findings.faults.sort(key=lambda fault: (fault.file, fault.line))
    return findings


def api_model(benchmark: Benchmark[Any], options: Options) -> Model:
    """Any model behind an API, with the authors' settings for one where they apply."""
    model, prescribed = (
        Model("api:any", options.sampling, options.policy),
        benchmark.official and benchmark.official.answering,
    )
    return as_prescribed(model, prescribed, options.presets.given) if prescribed else model


def _judge_calls(benchmark: Benchmark[Any], item: Any, calls: Sequence[Call]) -> Sequence[Call]:
    replies = {call.name: [Reply("Some words.")] for call in calls}
    return benchmark.judge(item, benchmark.read(item, replies).prediction)


def _with_text(size: Size, request: Request, model: Model) -> Size:
    longest = 1 if request.logprobs else model.sampling.max_tokens
    return replace(size, tokens=estimate_text_tokens(request), longest_reply=longest)


def _measure_all(pictures: list[Picture], policy: ImagePolicy) -> Mapping[Picture, Sent | str]:
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        measured = pool.map(lambda picture: _measure(picture, policy), pictures)
        return dict(zip(pictures, progress(measured, "decoding", "picture", len(pictures)), strict=True))


def _measure(picture: Picture, policy: ImagePolicy) -> Sent | str:
    """A picture's share of a request, or what is wrong with it."""
    try:
        return as_sent(picture, policy)[1]
    except Failure as failure:
        return failure.message


def as_sent(picture: Picture, policy: ImagePolicy) -> tuple[bytes, Sent]:
    """What an API gets. It is decoded, so a damaged picture raises `Failure`."""
    data = images.encode(picture, policy, for_api=True)
    with images.inspecting(picture, data) as image:
        image.load()
    return data, Sent(image.width, image.height, len(data) * 4 // 3)
