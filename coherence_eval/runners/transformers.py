"""A Hugging Face model in this process, on a CPU, CUDA or MPS device, one request at a time."""

import asyncio
import copy
import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import transformers

from coherence_eval.config.model import Model
from coherence_eval.data import images
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Reply, Request
from coherence_eval.problems import RunStopped, UsageError, one_line
from coherence_eval.runners.chat import TOP_LOGPROBS, chat_messages, template_options, text_cleaner


class TransformersRunner:
    # One request generates while the next one's pictures are prepared.
    concurrency = 2

    def __init__(self, model: Model, most_pictures: int) -> None:
        self._model = model
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._load(model)
        except Exception as error:
            raise UsageError(
                f"cannot load {model.spec}: {one_line(error, 300)} (check the Hub id or folder, and "
                f"{model.flag('device')}; a model with its own code needs {model.flag('trust_remote_code')})"
            ) from error
        if most_pictures and not self._sees:
            raise UsageError(f"{model.spec} takes no pictures: choose a vision-language model")
        self._clean = text_cleaner(self._tokenizer)
        self._context = getattr(self._network.config.get_text_config(), "max_position_embeddings", None)
        self._preparing, self._generating = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._closing = threading.Event()

    def _load(self, model: Model) -> None:
        trust = {"trust_remote_code": model.engine.trust_remote_code}
        config = transformers.AutoConfig.from_pretrained(model.location, **trust)
        self._sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING or hasattr(
            config, "vision_config"
        )
        device = model.engine.device or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        # Half precision is many times slower on most CPUs.
        options = {"dtype": "float32" if device == "cpu" else "auto"} | trust | model.engine.engine_options
        kind = transformers.AutoModelForImageTextToText if self._sees else transformers.AutoModelForCausalLM
        network = kind.from_pretrained(model.location, **options)
        self._network = (network if "device_map" in options else network.to(device)).eval()
        if hasattr(base := self._network.base_model, "get_image_features"):
            base.get_image_features = _remembering_last(base.get_image_features)
        reader = transformers.AutoProcessor if self._sees else transformers.AutoTokenizer
        self._processor = reader.from_pretrained(model.location, **trust)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)

    async def complete(self, request: Request) -> Reply:
        loop = asyncio.get_running_loop()
        try:
            inputs = await loop.run_in_executor(self._preparing, self._prepare, request)
            return await loop.run_in_executor(self._generating, self._generate, request, inputs)
        except torch.OutOfMemoryError as error:
            raise Failure("too_large", one_line(error, 200)) from None
        except (ValueError, TypeError) as error:
            raise Failure("rejected", one_line(error)) from None
        except RuntimeError as error:
            raise RunStopped(f"the model failed: {one_line(error)}") from None

    async def close(self) -> None:
        self._closing.set()
        self._preparing.shutdown(cancel_futures=True)
        self._generating.shutdown(cancel_futures=True)
        # The next phase's model needs the memory.
        del self._network
        torch.cuda.empty_cache()

    def _prepare(self, request: Request) -> Any:
        messages = chat_messages(request, lambda _: {"type": "image"}, self._clean, always_parts=self._sees)
        text = self._processor.apply_chat_template(messages, **template_options(self._model.sampling))
        options: Json = {"text": [text], "return_tensors": "pt"}
        if self._tokenizer.bos_token and text.startswith(self._tokenizer.bos_token):
            options["add_special_tokens"] = False
        if request.pictures:
            pictures = [images.decode(picture, self._model.policy).convert("RGB") for picture in request.pictures]
            options |= {"images": [pictures]} | self._model.engine.processor_options
        return self._processor(**options)

    def _generate(self, request: Request, inputs: Any) -> Reply:
        sent = inputs["input_ids"].shape[1]
        room = self._context - sent if self._context else self._model.sampling.max_tokens
        if room < 1:
            raise Failure(
                "context_length", f"the prompt has {sent} tokens, and the model's context holds {self._context}"
            )
        options = self._generation_options(request, room)
        torch.manual_seed(request.seed)
        with torch.inference_mode():
            output = self._network.generate(**inputs.to(self._network.device), **options)
        tokens = output.sequences[0, sent:].tolist()
        ends = self._network.generation_config.eos_token_id
        ended = tokens[-1] in (ends if isinstance(ends, list) else [ends])
        return Reply(
            self._tokenizer.decode(tokens, skip_special_tokens=True),
            finish_reason="length" if len(tokens) >= options["max_new_tokens"] and not ended else "stop",
            input_tokens=sent,
            output_tokens=len(tokens),
            logprobs=self._likeliest(output.logits[0][0]) if request.logprobs else None,
        )

    def _generation_options(self, request: Request, room: int) -> Json:
        sampling = self._model.sampling
        options: Json = {
            "max_new_tokens": 1 if request.logprobs else min(sampling.max_tokens, room),
            "output_logits": request.logprobs,
            "return_dict_in_generate": True,
            "stopping_criteria": [lambda *_, **__: self._closing.is_set()],
        }
        if not sampling.omit_temperature:
            # The model's own defaults would sample differently from vLLM under the same flags.
            options |= {"do_sample": sampling.temperature > 0, "repetition_penalty": 1.0}
            if sampling.temperature > 0:
                options |= {"temperature": sampling.temperature, "top_p": sampling.top_p or 1.0, "top_k": 0}
        return options | sampling.extra_body

    def _likeliest(self, logits: Any) -> dict[str, float]:
        values, tokens = logits.float().log_softmax(-1).topk(TOP_LOGPROBS)
        rising = reversed(list(zip(tokens.tolist(), values.tolist(), strict=True)))
        return {self._tokenizer.decode([token]): value for token, value in rising}


def _remembering_last(encode: Callable[..., Any]) -> Callable[..., Any]:
    """Re-asks and pairwise requests show the same pictures in a row, and encoding them is most of the work."""
    remembered: list[tuple[list[Any], Any]] = []

    def same(one: Any, other: Any) -> bool:
        if isinstance(one, torch.Tensor) and isinstance(other, torch.Tensor):
            return bool(torch.equal(one, other))
        return isinstance(one, str | int | None) and type(one) is type(other) and one == other

    @functools.wraps(encode)  # generate() picks the arguments by the signature
    def encode_once(*args: Any, **kwargs: Any) -> Any:
        given = [*args, *kwargs, *kwargs.values()]
        if not (remembered and len(given) == len(remembered[0][0]) and all(map(same, given, remembered[0][0]))):
            remembered[:] = [(given, encode(*args, **kwargs))]
        return copy.deepcopy(remembered[0][1])

    return encode_once
