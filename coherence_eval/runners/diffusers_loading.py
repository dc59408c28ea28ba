"""Loading a diffusers pipeline, and the one that edits with the same weights."""

import inspect
from contextlib import suppress
from typing import Any

import diffusers
import torch

from coherence_eval.config.model import Model
from coherence_eval.files import Json
from coherence_eval.problems import UsageError, install_advice, one_line

_NOT_IN_THE_TABLE = "can't find a pipeline linked"


def load(model: Model) -> tuple[Any, Any | None]:
    """The pipeline for descriptions alone, and that for input pictures if there is one."""
    try:
        painter = _load(model)
    except Exception as error:
        if isinstance(error, ImportError) or "pip install" in str(error):
            advice = install_advice("diffusers")
        elif is_out_of_memory(error):
            advice = f"""try {model.flag("engine_options")} '{{"cpu_offload": true}}'"""
        else:
            advice = (
                "name a Hub id or a folder that has a model_index.json, "
                f"and check {model.flag('device')} and {model.flag('engine_options')}"
            )
        raise UsageError(f"cannot load {model.spec}: {one_line(error, 300)} ({advice})") from error
    if "prompt" not in parameters(painter):
        raise UsageError(f"{model.spec} is a {type(painter).__name__}, which takes no text: name a text-to-image model")
    editor = _editor(painter)
    for pipeline in filter(None, (painter, editor)):
        pipeline.set_progress_bar_config(disable=True)
    return painter, editor


def parameters(pipeline: Any) -> Json:
    """With their defaults. Many pipelines also take any other name, and ignore it."""
    found = inspect.signature(pipeline.__call__).parameters.values()
    return {one.name: one.default for one in found if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)}


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has an exception of its own for it."""
    said = str(error).lower()
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        words in said for words in ("out of memory", "can't allocate memory")
    )


def default_dtype(device: str) -> str:
    """Half precision is many times slower on most CPUs, and large models overflow in float16."""
    if device.startswith("cpu"):
        return "float32"
    lacks_bfloat16 = device.startswith("cuda") and not torch.cuda.is_bf16_supported(including_emulation=False)
    return "float16" if lacks_bfloat16 else "bfloat16"


def _load(model: Model) -> Any:
    device = model.engine.device or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    options = dict(model.engine.engine_options)
    offload, dtype = options.pop("cpu_offload", False), options.pop("torch_dtype", None)
    dtype = options.get("dtype") or dtype or default_dtype(device)
    options["dtype"] = getattr(torch, str(dtype).removeprefix("torch."), None)
    if not isinstance(options["dtype"], torch.dtype):
        raise ValueError(f"the dtype {dtype} is not one of float32, float16 and bfloat16")
    try:
        pipeline = diffusers.AutoPipelineForText2Image.from_pretrained(model.location, **options)
    except ValueError as error:
        if _NOT_IN_THE_TABLE not in str(error):
            raise
        pipeline = diffusers.DiffusionPipeline.from_pretrained(model.location, **options)
    if offload:
        pipeline.enable_model_cpu_offload(device=device)
    elif "device_map" not in options:
        pipeline.to(device)
    return pipeline


def _editor(painter: Any) -> Any | None:
    if "image" in parameters(painter):
        return painter
    # It shares the painter's modules, as they are.
    with suppress(ValueError):
        return diffusers.AutoPipelineForImage2Image.from_pipe(painter)
    return None
