"""Loading a model through transformers, which only warns of much that would make a score wrong."""

import logging
import logging.handlers
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import torch
import transformers
from PIL import Image

from coherence_eval.config.model import Model
from coherence_eval.console import say
from coherence_eval.files import Json
from coherence_eval.problems import UsageError, install_advice, needs_extra, one_line
from coherence_eval.runners.adapter import Adapter, what_to_check
from coherence_eval.runners.chat_templates import INTERLEAVE


def load(model: Model) -> tuple[Any, Any, bool]:
    """The network, its processor or tokenizer, and whether it takes pictures."""
    adapter = Adapter.of(model)
    if adapter:
        with needs_extra("transformers"):
            import peft  # noqa: F401
    try:
        return _load(model, adapter)
    except UsageError:
        raise
    except Exception as error:
        if isinstance(error, ImportError) or "pip install" in str(error):
            advice = install_advice("transformers")
        else:
            advice = (
                f"check {what_to_check(adapter)}, and {model.flag('device')}; "
                f"a model with its own code needs {model.flag('trust_remote_code')}"
            )
        raise UsageError(f"cannot load {model.spec}: {one_line(error, 300)} ({advice})") from error


def _load(model: Model, adapter: Adapter | None) -> tuple[Any, Any, bool]:
    source, trust = adapter.base if adapter else model.location, {"trust_remote_code": model.engine.trust_remote_code}
    config = transformers.AutoConfig.from_pretrained(source, **trust)
    sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING or hasattr(config, "vision_config")
    # The processor is quick to load, so a library that it lacks is named before the weights are read.
    processor = _processor(source, adapter, sees, trust)
    device = model.engine.device or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    # Half precision is many times slower on most CPUs.
    options = {"dtype": "float32" if device == "cpu" else "auto"} | trust | model.engine.engine_options
    options.pop(INTERLEAVE, None)
    kind = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    network, found = kind.from_pretrained(
        source, **options | {"output_loading_info": True, "ignore_mismatched_sizes": True}
    )
    _require_weights(source, found)
    if adapter:
        found = network.load_adapter(adapter.folder, ignore_mismatched_sizes=True).to_dict()
        _require_weights(adapter.folder, found)
        _refuse(adapter.folder, "has weights that its base model has no place for", found["unexpected_keys"])
    return (network if "device_map" in options else network.to(device)).eval(), processor, sees


def _processor(source: str, adapter: Adapter | None, sees: bool, trust: Json) -> Any:
    """Trainers save the whole processor beside an adapter, or only its tokenizer, or nothing."""
    # Mistral's own tokenizer would read the control tokens of a rendered prompt as plain text.
    options = trust | {"mistral_format": False}
    own_tokenizer = adapter.folder if adapter and adapter.has_tokenizer else None
    if sees:
        processor = transformers.AutoProcessor.from_pretrained(source, **options)
        if own_tokenizer:
            processor.tokenizer = transformers.AutoTokenizer.from_pretrained(own_tokenizer, **options)
        if adapter and adapter.has_picture_settings:
            processor.image_processor = transformers.AutoImageProcessor.from_pretrained(adapter.folder, **trust)
    else:
        processor = transformers.AutoTokenizer.from_pretrained(own_tokenizer or source, **options)
    if adapter and adapter.chat_template:
        processor.chat_template = adapter.chat_template
    return processor


def _require_weights(source: str, found: Json) -> None:
    """transformers fills the gaps with random numbers. It does not count tied weights as missing."""
    _refuse(source, "lacks weights", found["missing_keys"])
    _refuse(source, "has weights of the wrong shape", (name for name, *_ in found["mismatched_keys"]))


def _refuse(source: str, fault: str, weights: Iterable[str]) -> None:
    if names := sorted(weights):
        raise UsageError(
            f"{source} {fault} ({len(names)}, such as {names[0]}), so its answers would be wrong: "
            "download or save it again, with the configuration that it was trained with"
        )


def picture_placeholder(config: Any, processor: Any) -> str:
    """What stands for a picture in a prompt. Qwen-VL and GLM leave it to the template to put two tokens around it."""
    token = str(getattr(processor, "image_token", None) or "")
    for kind in ("vision", "image"):
        around = [getattr(config, f"{kind}_{side}_token_id", None) for side in ("start", "end")]
        if token and None not in around:
            return token.join(processor.tokenizer.convert_ids_to_tokens(around))
    return token


def ignored_options(processor: Any, model: Model) -> tuple[str, ...]:
    """Names the processor options that have no effect. Only the processor's log tells which they are."""
    options = model.engine.processor_options
    if not options:
        return ()
    log, heard = logging.getLogger("transformers.processing_utils"), logging.handlers.BufferingHandler(1000)
    transformers.logging.warning_once.cache_clear()
    log.setLevel(logging.WARNING)
    log.handlers, log.propagate = [heard], False
    try:
        # Whatever the processor refuses here, it refuses again with a real request, where that is reported.
        with suppress(Exception):
            text = getattr(processor, "image_token", "")
            processor(text=[str(text)], images=[[Image.new("RGB", (64, 64))]], **options)
    finally:
        log.setLevel(logging.NOTSET)
        log.handlers, log.propagate = [], True
    warned = " ".join(record.getMessage() for record in heard.buffer)
    ignored = tuple(name for name in options if name in re.findall("`(.*?)` is not a valid", warned))
    if ignored:
        say(f"{model.spec} ignores the unknown option {', '.join(ignored)}: check {model.flag('processor_options')}")
    return ignored
