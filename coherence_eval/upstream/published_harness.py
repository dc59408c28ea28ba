"""The published harness's records and summaries."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Call
from coherence_eval.benchmarks.coherence.arrangement import EXACT, KENDALL, LENIENT, SLOT, read_arrangement
from coherence_eval.benchmarks.coherence.items import groups_of, item_key
from coherence_eval.benchmarks.schema import converted
from coherence_eval.config.options import Engine
from coherence_eval.files import Json, safe_name
from coherence_eval.messages import Failure, Reply
from coherence_eval.metrics import kendall_tau_mapped_0_1, slot_accuracy
from coherence_eval.problems import UsageError
from coherence_eval.runners.chat import chat_messages
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.brief import Brief
from coherence_eval.store.manifest import Manifest
from coherence_eval.store.result_file import summary_path

_RESULT_FILE = re.compile(r".*(?:_eval|_ablation_\w+|\.(?:text|image)_only)\.jsonl")
_NAME = re.compile(r"(?P<stem>.*?)(?:_(?P<runner>[a-z]+)_eval|_eval|_ablation_\w+)?(?:\.\w+_only)?\.(?i:jsonl)")
_OLD_STEM = re.compile(r"(?:(?P<model>.+)_)?(?P<domain>[^_]+)_full\.reasonable")
_ACCOUNT_OF_THE_REQUEST = ("raw_input", "model_input", "input_messages", "api_error")


class TheirBrief(Brief, gc=False):
    dataset_type: Any = None
    data_id: Any = None
    url_id: Any = None
    title: Any = None
    ablation_mode: Any = None
    partial_score: Any = None


@dataclass
class PublishedHarness:
    """The `Dialect` of Katono5/COHERENCE."""

    reparse: bool = False
    """Score its replies afresh, which adds the lenient parser and costs a full read."""
    brief_type: type[Brief] = TheirBrief

    def is_result_file(self, name: str) -> bool:
        return _RESULT_FILE.fullmatch(name) is not None

    def key(self, brief: TheirBrief) -> str:
        return item_key({name: getattr(brief, name) for name in ("data_id", "dataset_type", "url_id", "title")})

    def scored(self, brief: TheirBrief, line: bytes) -> Brief | None:
        if not (answer := converted(brief.answer, list[int])):
            return None
        brief.answer, prediction = answer, converted(brief.prediction, list[int])
        record = json.loads(line) if self.reparse or prediction is None else {}
        if record and not record.keys() & {"raw_output", "prediction"}:
            return None
        kendall = converted(brief.partial_score, float)
        brief.scores = {
            EXACT.name: float(prediction == answer),
            KENDALL.name: kendall_tau_mapped_0_1(prediction, answer) if kendall is None else kendall,
            SLOT.name: slot_accuracy(prediction, answer),
        }
        if self.reparse and isinstance(record.get("raw_output"), str):
            outcome = read_arrangement([Reply(record["raw_output"])], brief.answer)
            prediction, brief.scores = outcome.prediction, outcome.scores
        brief.status = "unparsed" if prediction is None else "ok"
        if record and isinstance(failure := self.reply(record), Failure):
            brief.status, brief.failure = "failed", {"cause": failure.cause, "message": failure.message}
        return brief

    def manifest(self, path: Path, briefs: Mapping[str, TheirBrief]) -> Manifest:
        name = _NAME.fullmatch(path.name)
        stem, runner = (name["stem"], name["runner"] or "") if name else (path.stem, "")
        old = _OLD_STEM.fullmatch(stem)
        domain, model = (old["domain"], old["model"]) if old else (stem, None)
        mode = next((brief.ablation_mode for brief in briefs.values() if brief.ablation_mode), None)
        manifest = Manifest(
            format_version=0,
            benchmark="coherence",
            benchmark_spec="coherence",
            tag=path.parent.name,
            runner=runner,
            wording="upstream",
            settings={"model": model},
            source=domain,
            metrics=(EXACT, KENDALL, SLOT, LENIENT) if self.reparse else (EXACT, KENDALL, SLOT),
            selected={key: groups_of(domain, len(brief.answer)) for key, brief in briefs.items()},
        )
        if mode not in ("text_only", "image_only"):
            return manifest
        tag = path.parent.name
        with suppress(OSError, ValueError, LookupError, TypeError):
            # An ablation's folder is named after its mode, so only its summary names the model.
            tag = safe_name(Path(json.loads(summary_path(path).read_bytes())["model_path"]).name)
        return replace(
            manifest, variant=f"ablation_{mode}", benchmark_options={"ablation": mode}, tag=tag, subfolder=None
        )

    def reply(self, record: Json) -> Reply | Failure:
        error = record.get("api_error") or (record.get("model_input") or {}).get("error")
        if error and not record.get("raw_output") and record.get("prediction") is None:
            return Failure("transport", str(error[-1] if isinstance(error, list) else error))
        return Reply(record.get("raw_output") or "", record.get("reasoning_content"))

    def check_resumable(self, path: Path, key: str, record: Json, calls: Sequence[Call]) -> None:
        asked = record.get("raw_input")
        if isinstance(self.reply(record), Failure):
            return
        if not isinstance(asked, dict) or [asked.get("prompt")] != [call.request.text for call in calls]:
            raise UsageError(
                f"{path} was written by the published harness, with a different prompt wording (item {key}): "
                "pass --official or --upstream-prompts with your clone of it to resume, or use another --tag"
            )

    def merged(self, theirs: Json, ours: Json) -> Json:
        return theirs | ours | {name: theirs[name] for name in _ACCOUNT_OF_THE_REQUEST if name in theirs}

    def exchange_fields(
        self, calls: Sequence[Call], attempts: Sequence[Json], failure: Failure | None, remote: bool, reasks: int
    ) -> Json:
        """Its account of a request, given for the first call."""
        if not calls:
            return {}
        request = calls[0].request
        own = [attempt for attempt in attempts if attempt["call"] == calls[0].name]
        fields: Json = {
            "raw_input": {"prompt": request.text, "images": [picture.path for picture in request.pictures]},
            "model_input": {"prediction_retry_max": reasks, "prediction_attempts": len(own)},
            "raw_output": own[-1]["text"] if own else "",
            "reasoning_content": own[-1]["reasoning"] if own else None,
        }
        if failure:
            fields["model_input"]["error"] = failure.message
        if remote:
            hidden = {"type": "image_url", "image_url": {"url": "[image]"}}
            fields["input_messages"] = chat_messages(request, lambda _: hidden, str)
            fields["api_error"] = [failure.message] if failure else None
        return fields

    def summary_fields(self, path: Path, runner: str, summary: Json, resumed: bool, engine: Engine) -> Json:
        fields: Json = {
            "mode": f"{runner}_ablation" if "ablation_mode" in summary else runner,
            "output_file": str(path),
            "resumed": resumed,
        }
        if capabilities(runner).tensor_parallel:
            fields |= {
                "model_path": summary["model"].partition(":")[2],
                "tensor_parallel_size": engine.tensor_parallel_size,
                "original_total": summary["total"],
                "dropped_samples": 0,
            }
        return fields
