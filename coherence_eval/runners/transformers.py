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
from coherence_eval.runners.chat_templates import (
    INTERLEAVE,
    as_one_part,
    as_string,
    keeps_pictures_in_place,
    unusable_template,
    with_content,
)
from coherence_eval.runners.thinking import Thinking
from coherence_eval.runners.transformers_loading import ignored_options, load, picture_placeholder


class TransformersRunner:
    # One request generates while the next one's pictures are prepared.
    concurrency = 2

    def __init__(self, model: Model, most_pictures: int) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._network, self._processor, self._sees = load(model)
        if hasattr(base := self._network.base_model, "get_image_features"):
            base.get_image_features = _remembering_last(base.get_image_features)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        self._thinking = Thinking(self._tokenizer)
        self._clean = text_cleaner(self._tokenizer)
        self._context = getattr(self._network.config.get_text_config(), "max_position_embeddings", None)
        self._preparing, self._generating = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._closing = threading.Event()
        self.configure(model, most_pictures)

    def configure(self, model: Model, most_pictures: int) -> None:
        if most_pictures and not self._sees:
            raise UsageError(f"{model.spec} takes no pictures: choose a vision-language model")
        self._model = model
        self.template_moves_pictures = self._sees and not keeps_pictures_in_place(self._render)
        interleave = self.template_moves_pictures and model.engine.engine_options.get(INTERLEAVE, True)
        self._flatten = self._flattening(most_pictures) if interleave else None
        self.not_applied = ignored_options(self._processor, model) if most_pictures else ()

    def _flattening(self, most_pictures: int) -> Callable[[Any], Any]:
        """A form of message in which the template cannot move the pictures, because they are spelled in the text."""
        placeholder = picture_placeholder(self._network.config, self._processor) if most_pictures else "unused"
        for form in (as_string, as_one_part):
            flatten = functools.partial(form, placeholder=placeholder)
            if placeholder and keeps_pictures_in_place(functools.partial(self._render, flatten=flatten)):
                return flatten
        raise unusable_template(self._model, self._render)

    def _render(self, messages: list[Json], flatten: Callable[[Any], Any] | None = None) -> str:
        messages = with_content(messages, flatten) if flatten else messages
        return str(self._processor.apply_chat_template(messages, **template_options(self._model.sampling)))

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
        text = self._render(messages, self._flatten)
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
        cut_off = len(tokens) >= options["max_new_tokens"] and not ended
        opening = self._thinking.opened_by(inputs["input_ids"][0].tolist()) if cut_off else ""
        return Reply(
            opening + self._thinking.decode(tokens),
            finish_reason="length" if cut_off else "stop",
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
