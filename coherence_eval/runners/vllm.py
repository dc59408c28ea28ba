"""vLLM in this process: one engine, fed continuously."""

import asyncio
import os
import uuid
from typing import Any

from PIL import Image

from coherence_eval.config.model import Model
from coherence_eval.data import images
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Picture, Reply, Request
from coherence_eval.problems import RunStopped, UsageError, needs_extra, one_line
from coherence_eval.runners.chat import TOP_LOGPROBS, chat_messages, template_options, text_cleaner

DEFAULT_SLOTS = 256


def in_flight_for(slots: int) -> int:
    """More than the engine's slots, so that a prepared request waits for each one that frees."""
    return slots + max(2, slots // 4)


class VllmRunner:
    def __init__(self, model: Model, most_pictures: int) -> None:
        self._model = model
        # vLLM reads these on import. Results own stdout, and a forked engine would inherit the result files' locks.
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
        os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
        os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
        if model.engine.ray_address:
            os.environ["RAY_ADDRESS"] = model.engine.ray_address
        options = self._engine_options(most_pictures)
        self.concurrency = in_flight_for(options["max_num_seqs"])
        try:
            self._start(options)
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(
                f"vLLM cannot start {model.name}: {one_line(error, 400)} (check the Hub id or folder, "
                f"{model.flag('max_model_len')} and {model.flag('tensor_parallel_size')}; "
                f"a model with its own code needs {model.flag('trust_remote_code')})"
            ) from error

    def _engine_options(self, most_pictures: int) -> Json:
        engine = self._model.engine
        options: Json = {
            "model": self._model.location,
            "seed": self._model.sampling.seed,
            "tensor_parallel_size": engine.tensor_parallel_size,
            "pipeline_parallel_size": engine.pipeline_parallel_size,
            "trust_remote_code": engine.trust_remote_code,
            "max_num_seqs": self._model.transport.concurrency or DEFAULT_SLOTS,
            "limit_mm_per_prompt": {"image": max(most_pictures, 1), "video": 0},
            "mm_processor_kwargs": engine.processor_options or None,
            "disable_log_stats": True,
        }
        if engine.max_model_len:
            options["max_model_len"] = engine.max_model_len
        return options | engine.engine_options

    def _start(self, options: Json) -> None:
        from vllm import AsyncEngineArgs
        from vllm.v1.engine.async_llm import AsyncLLM

        arguments = AsyncEngineArgs(**options)
        config = arguments.create_model_config().hf_config
        vision = getattr(config, "vision_config", None)
        self._qwen_patch_size = getattr(vision, "patch_size", None) if config.model_type.startswith("qwen") else None
        if self._qwen_patch_size:
            with needs_extra("vllm"):
                import qwen_vl_utils  # noqa: F401
        self._sampling_params(Request(()))  # A wrong --extra-body should fail before the weights load.
        self._engine = AsyncLLM.from_engine_args(arguments)
        self._clean = text_cleaner(self._engine.renderer.tokenizer)

    async def complete(self, request: Request) -> Reply:
        from vllm.exceptions import VLLMClientError

        messages = await asyncio.to_thread(chat_messages, request, self._picture_part, self._clean)
        try:
            prompt = await self._render(messages)
            del messages
            async for output in self._engine.generate(prompt, self._sampling_params(request), uuid.uuid4().hex):
                final = output
        except Exception as error:
            said = one_line(error.__cause__ if self._engine.errored and error.__cause__ else error)
            if self._engine.errored:
                raise RunStopped(f"the vLLM engine died: {said} (its log above has the cause)") from None
            if isinstance(error, VLLMClientError | ValueError) and "length" in said:
                raise Failure("context_length", said) from None
            raise Failure("rejected", said or repr(error.__cause__)) from None
        choice = final.outputs[0]
        if choice.finish_reason not in ("stop", "length"):
            raise Failure("transport", f"the engine ended the request with '{choice.finish_reason}'")
        rising = sorted(choice.logprobs[0].values(), key=lambda entry: entry.logprob) if choice.logprobs else []
        return Reply(
            choice.text,
            finish_reason=choice.finish_reason,
            input_tokens=len(final.prompt_token_ids),
            output_tokens=len(choice.token_ids),
            logprobs={entry.decoded_token: max(entry.logprob, -9999.0) for entry in rising} or None,
        )

    async def close(self) -> None:
        self._engine.shutdown()

    async def _render(self, messages: list[Json]) -> Any:
        from vllm.renderers.params import ChatParams

        renderer = self._engine.renderer
        chat = ChatParams(chat_template_kwargs=template_options(self._model.sampling))
        tokenizing = renderer.default_chat_tok_params.with_kwargs(add_special_tokens=False)
        _, prompts = await renderer.render_chat_async([messages], chat, tokenizing)
        return prompts[0]

    def _picture_part(self, picture: Picture) -> Json:
        image = images.decode(picture, self._model.policy)
        return {
            "type": "image_pil",
            "image_pil": self._for_qwen(image) if self._qwen_patch_size else image.convert("RGB"),
        }

    def _for_qwen(self, image: Image.Image) -> Any:
        from qwen_vl_utils import process_vision_info

        options = self._model.engine.processor_options
        part = {"type": "image", "image": image} | {k: options[k] for k in ("min_pixels", "max_pixels") if k in options}
        return process_vision_info([{"role": "user", "content": [part]}], image_patch_size=self._qwen_patch_size)[0][0]

    def _sampling_params(self, request: Request) -> Any:
        from vllm.sampling_params import RequestOutputKind, SamplingParams, StructuredOutputsParams

        sampling = self._model.sampling
        options: Json = {
            "max_tokens": 1 if request.logprobs else sampling.max_tokens,
            "top_p": sampling.top_p or 1.0,
            "seed": request.seed,
            "logprobs": TOP_LOGPROBS if request.logprobs else None,
            "structured_outputs": StructuredOutputsParams(json=dict(request.schema)) if request.schema else None,
            "output_kind": RequestOutputKind.FINAL_ONLY,
        }
        if not sampling.omit_temperature:
            options["temperature"] = sampling.temperature
        return SamplingParams(**options | sampling.extra_body)
