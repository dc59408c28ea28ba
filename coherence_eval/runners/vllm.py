"""vLLM in this process: one engine, fed continuously."""

import asyncio
import os
import uuid
from dataclasses import replace
from typing import Any

from coherence_eval.config.model import Model
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Reply, Request
from coherence_eval.problems import RunStopped, UsageError, needs_extra, one_line
from coherence_eval.runners.adapter import Adapter, what_to_check
from coherence_eval.runners.chat import TOP_LOGPROBS
from coherence_eval.runners.chat_templates import INTERLEAVE
from coherence_eval.runners.thinking import MARKER_TOKENS, Thinking, begins_with_thinking
from coherence_eval.runners.vllm_adapter import VllmAdapter
from coherence_eval.runners.vllm_prompts import VllmPrompts

DEFAULT_SLOTS = 256


def in_flight_for(slots: int) -> int:
    """More than the engine's slots, so that a prepared request waits for each one that frees."""
    return slots + max(2, slots // 4)


class VllmRunner:
    not_applied = ()

    def __init__(self, model: Model, most_pictures: int) -> None:
        self._model = model
        # vLLM reads these on import. Results own stdout, and a forked engine would inherit the result files' locks.
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
        os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
        os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
        if model.engine.ray_address:
            os.environ["RAY_ADDRESS"] = model.engine.ray_address
        adapter = Adapter.of(model)
        try:
            self._start(adapter, most_pictures)
        except UsageError:
            raise
        except Exception as error:
            # The engine's process keeps its cause to its own log, so the advice covers the usual ones.
            raise UsageError(
                f"vLLM cannot start {model.name}: {one_line(error, 400)} (check {what_to_check(adapter)}, "
                f"{model.flag('max_model_len')} and {model.flag('tensor_parallel_size')}; "
                f"lower {model.flag('concurrency')} if max_num_seqs exceeds the Mamba cache blocks; "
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
            INTERLEAVE: True,
        }
        if engine.max_model_len:
            options["max_model_len"] = engine.max_model_len
        return options | (self._adapter.engine_options() if self._adapter else {}) | engine.engine_options

    def _start(self, adapter: Adapter | None, most_pictures: int) -> None:
        from vllm import AsyncEngineArgs
        from vllm.v1.engine.async_llm import AsyncLLM

        self._adapter = VllmAdapter(adapter, self._model) if adapter else None
        self._adapter_check: asyncio.Task[None] | None = None
        arguments = AsyncEngineArgs(**self._engine_options(most_pictures))
        self.concurrency = in_flight_for(arguments.max_num_seqs)
        model_config = arguments.create_model_config()
        if self._adapter:
            self._adapter.check(arguments, model_config)
        config = model_config.hf_config
        vision = getattr(config, "vision_config", None)
        qwen_patch_size = getattr(vision, "patch_size", None) if config.model_type.startswith("qwen") else None
        if qwen_patch_size:
            with needs_extra("vllm"):
                import qwen_vl_utils  # noqa: F401
        self._check_sampling()  # A wrong --extra-body should fail before the weights load.
        self._engine = AsyncLLM.from_engine_args(arguments)
        try:
            self._template, self._qwen_patch_size = adapter.chat_template if adapter else None, qwen_patch_size
            self.configure(self._model, most_pictures)
            self._thinking = Thinking(self._engine.renderer.tokenizer)
        except BaseException:
            self._engine.shutdown()
            raise

    def configure(self, model: Model, most_pictures: int) -> None:
        self._model = model
        self._check_sampling()
        self._prompts = VllmPrompts(model, self._engine.renderer, self._template, self._qwen_patch_size)
        self.template_moves_pictures = self._prompts.template_moves_pictures

    async def complete(self, request: Request) -> Reply:
        from vllm.exceptions import VLLMClientError

        try:
            if self._adapter and self._adapter.changes_language:
                self._adapter_check = self._adapter_check or asyncio.create_task(self._check_effect(self._adapter))
                await self._adapter_check
            if request.schema and await self._grammar_would_prevent_thinking(request):
                request = replace(request, schema=None)
            final = await self._generate(await self._prompts.render(request), self._sampling_params(request))
        except (Failure, UsageError):
            raise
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
        opening = self._thinking.opened_by(final.prompt_token_ids) if choice.finish_reason == "length" else ""
        rising = sorted(choice.logprobs[0].values(), key=lambda entry: entry.logprob) if choice.logprobs else []
        return Reply(
            opening + self._text(choice),
            finish_reason=choice.finish_reason,
            input_tokens=len(final.prompt_token_ids),
            output_tokens=len(choice.token_ids),
            logprobs={entry.decoded_token: entry.logprob for entry in rising} or None,
        )

    async def close(self) -> None:
        self._engine.shutdown()

    async def _generate(self, prompt: Any, sampling: Any, *, adapted: bool = True) -> Any:
        options = {
            "lora_request": self._adapter.request if self._adapter and adapted else None,
            "reasoning_parser_kwargs": {"chat_template_kwargs": self._prompts.template_options},
        }
        return [output async for output in self._engine.generate(prompt, sampling, uuid.uuid4().hex, **options)][-1]

    async def _check_effect(self, adapter: VllmAdapter) -> None:
        """vLLM answers with the base model if the adapter's weights have names that it does not expect."""
        from vllm import SamplingParams

        sampling, seen = SamplingParams(max_tokens=1, temperature=0, logprobs=TOP_LOGPROBS), []
        for adapted in (True, False):
            final = await self._generate(await self._prompts.render(Request.of("Hello")), sampling, adapted=adapted)
            seen.append({token: entry.logprob for token, entry in final.outputs[0].logprobs[0].items()})
        if seen[0] == seen[1]:
            raise adapter.unusable("it changes no probability, so it is untrained or its weights were not loaded")

    async def _grammar_would_prevent_thinking(self, request: Request) -> bool:
        """Only a reasoning parser holds a grammar back. A model's first tokens show whether it wants to think."""
        if self._engine.vllm_config.structured_outputs_config.reasoning_parser:
            return False
        prompt = await self._prompts.render(request)
        sampling = self._sampling_params(replace(request, schema=None), max_tokens=MARKER_TOKENS, min_tokens=0)
        start = await self._generate(prompt, sampling)
        return bool(
            self._thinking.opened_by(start.prompt_token_ids) or begins_with_thinking(self._text(start.outputs[0]))
        )

    def _text(self, choice: Any) -> str:
        if not self._thinking.has_special_marker(choice.token_ids):
            return str(choice.text)
        text = self._thinking.decode(choice.token_ids)
        return text.partition(choice.stop_reason)[0] if isinstance(choice.stop_reason, str) else text

    def _check_sampling(self) -> None:
        try:
            self._sampling_params(Request(()))
        except Exception as error:
            advice = f"check {self._model.flag('extra_body')}"
            raise UsageError(f"vLLM cannot sample from {self._model.name}: {one_line(error, 400)} ({advice})") from None

    def _sampling_params(self, request: Request, **overrides: Any) -> Any:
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
        return SamplingParams(**options | sampling.extra_body | overrides)
