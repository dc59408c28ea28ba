"""The file beside each result file that says what was run, and under which settings."""

import json
import os
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

import msgspec

from coherence_eval.benchmarks.base import Metric
from coherence_eval.config.model import Model, Prices
from coherence_eval.config.options import flag
from coherence_eval.files import Json, write_json
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities, full_name

FORMAT_VERSION = 1
SUFFIX = ".manifest.json"

Phase = Literal["answer", "illustrate", "judge", "errors"]

# These place or size a local engine. Any other engine option, such as quantization, may change answers.
_PLACEMENT_OPTIONS = {
    "device_map",
    "disable_custom_all_reduce",
    "disable_log_stats",
    "distributed_executor_backend",
    "download_dir",
    "enable_chunked_prefill",
    "enable_prefix_caching",
    "enforce_eager",
    "gpu_memory_utilization",
    "limit_mm_per_prompt",
    "max_model_len",
    "max_num_batched_tokens",
    "max_num_seqs",
    "mm_processor_cache_gb",
    "pipeline_parallel_size",
    "tensor_parallel_size",
}
_SETTING_NAMES = {"prompt": "prompt wording (--prompt, --upstream-prompts or --judge-prompt)"}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    benchmark: str
    variant: str = ""
    phase: Phase = "answer"
    tag: str
    subfolder: str | None = ""
    """The way from the tag's folder to this file's; None if the file is in no such folder."""
    runner: str
    """Of the model under test, in every phase."""
    wording: str
    """ours, upstream or custom."""
    settings: Json = field(default_factory=dict)
    """What changes answers. A file holds answers under one set of these only."""
    source: str
    data: str | None = None
    images_root: str | None = None
    benchmark_spec: str = ""
    benchmark_options: Json = field(default_factory=dict)
    follows: str | None = None
    """The result file of the phase before, relative to this file's folder."""
    prices: Prices = field(default_factory=Prices)
    metrics: tuple[Metric, ...] = ()
    column_order: tuple[str, ...] = ()
    libraries: dict[str, str] = field(default_factory=dict)
    invalid_rows: int = 0
    clusters: dict[str, str] = field(default_factory=dict)
    selected: dict[str, dict[str, str]] = field(default_factory=dict)
    """The key of each selected item, with its groups."""

    def followed_file(self, result_file: Path) -> Path:
        return Path(os.path.normpath(result_file.parent / (self.follows or "")))

    def write(self, result_file: Path) -> None:
        write_json(manifest_path(result_file), msgspec.to_builtins(self))


def manifest_path(result_file: Path) -> Path:
    return result_file.with_name(result_file.name + SUFFIX)


def read_manifest(result_file: Path) -> Manifest | None:
    path = manifest_path(result_file)
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path} was written by a newer coherence-eval: upgrade to read it")
        return msgspec.convert(stored, Manifest)
    except (ValueError, LookupError, TypeError, msgspec.ValidationError) as error:
        raise UsageError(f"{path} is damaged ({error}): restore it, or use another --tag") from None


def answer_settings(model: Model) -> Json:
    settings = {"model": f"{model.runner}:{full_name(model)}"} | vars(model.sampling) | vars(model.policy)
    settings["top_p"] = model.sampling.top_p or 1.0
    if capabilities(model.spec).remote:
        settings["image_url_mode"] = model.transport.image_url_mode
    else:
        options = model.engine.engine_options
        settings["processor_options"] = model.engine.processor_options
        settings["engine_options"] = {name: options[name] for name in options if name not in _PLACEMENT_OPTIONS}
    stored: Json = json.loads(json.dumps(settings, default=str))
    return stored


def prompt_setting(wording: tuple[str, str]) -> Json:
    whose, wording_hash = wording
    return {"prompt": f"{whose} {wording_hash[:12]}".strip()}


def refuse_other_settings(result_file: Path, stored: Manifest, wanted: Manifest) -> None:
    if stored.source != wanted.source:
        raise UsageError(f"{result_file} holds the answers for {stored.source}: name another output file")
    for name, value in wanted.settings.items():
        if (before := stored.settings.get(name, value)) != value:
            judged = wanted.phase in ("judge", "errors")
            advice = "use another --judge-tag" if judged else "use another --tag (or output file)"
            label = _SETTING_NAMES.get(name, name if name in ("version", "variant") else flag(name))
            raise UsageError(
                f"{result_file} was {'judged' if judged else 'run'} with {label} {json.dumps(before)}, "
                f"not {json.dumps(value)}: go back to that, or {advice}"
            )


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for name in ("coherence-eval", "pillow", "openai", "torch", "transformers", "vllm", "qwen-vl-utils", "ray"):
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
