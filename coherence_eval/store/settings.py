"""The settings that change answers, which one run must not mix."""

import json
from pathlib import Path

from coherence_eval.config.model import Model
from coherence_eval.config.options import flag
from coherence_eval.files import Json
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities, full_name
from coherence_eval.store.manifest import Manifest

# These place or size a local engine. Any other engine option, such as quantization, may change answers.
_PLACEMENT_OPTIONS = {
    "cpu_offload",
    "device_ids",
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
_SETTING_NAMES = {"prompt": "prompt wording (--official, --prompt, --upstream-prompts or --judge-prompt)"}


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


def differing_setting(one: Manifest, other: Manifest) -> str | None:
    """Of those that both have: another release may record more or fewer."""
    differing = [name for name, value in other.settings.items() if one.settings.get(name, value) != value]
    # --official changes many at once, and the wording is the one that says so.
    return (
        "prompt"
        if "prompt" in differing and bool(one.official) != bool(other.official)
        else next(iter(differing), None)
    )


def refuse_other_settings(result_file: Path, stored: Manifest, wanted: Manifest) -> None:
    if name := differing_setting(stored, wanted):
        advice = "use another --judge-tag" if wanted.by_judge else "use another --tag (or output file)"
        label = _SETTING_NAMES.get(name, name if name in ("version", "variant") else flag(name))
        if wanted.phase == "illustrate":
            label = flag(f"illustrator_{name}") if name in ("extra_body", "engine_options") else label
            label, advice = "--illustrator" if name == "model" else label, "use another --illustrator-tag"
        then, now = json.dumps(stored.settings[name]), json.dumps(wanted.settings[name])
        raise UsageError(
            f"{result_file} was {'judged' if wanted.by_judge else 'run'} with {label} {then}, not {now}: "
            f"restore that setting, or {advice}"
        )
