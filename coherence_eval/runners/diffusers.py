"""A text-to-image pipeline in this process, as the illustrator, one picture at a time."""

import asyncio
import gc
import math
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from typing import Any

import diffusers
import torch
import transformers

from coherence_eval.config.model import Model
from coherence_eval.console import say
from coherence_eval.data import images
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Reply, Request
from coherence_eval.problems import RunStopped, UsageError, one_line
from coherence_eval.runners.capabilities import INPUT_PICTURES
from coherence_eval.runners.chat import encodable
from coherence_eval.runners.diffusers_inputs import Canvas
from coherence_eval.runners.diffusers_loading import is_out_of_memory, load, parameters
from coherence_eval.runners.returned_parts import picture_file

_OURS = ("prompt", "image", "generator", "output_type", "return_dict", "num_images_per_prompt", "callback_on_step_end")
# To any other pipeline, a list of pictures is a batch.
_TAKES_SEVERAL = re.compile("Flux2|EditPlus|GlmImage")
_SAFETY_FLAGS = ("nsfw_content_detected", "nsfw_detected", "watermark_detected")
_USUAL_SIDE, _LARGEST_STEP = 1024, 64


class DiffusersRunner:
    concurrency = 1

    def __init__(self, model: Model, most_pictures: int) -> None:
        for library in (diffusers.utils, transformers.utils):
            library.logging.set_verbosity_error()
            library.logging.disable_progress_bar()
        with redirect_stdout(sys.stderr):
            self._painter, self._editor = load(model)
        self._thread, self._closing = ThreadPoolExecutor(1), threading.Event()
        self.configure(model, most_pictures)

    def configure(self, model: Model, most_pictures: int) -> None:
        self._model = model
        known = parameters(self._painter) | parameters(self._editor or self._painter)
        self._arguments = _checked_arguments(model, known)
        self.not_applied = (INPUT_PICTURES,) if most_pictures and self._editor is None else ()
        if self.not_applied:
            say(f"{model.spec} has no image-to-image pipeline, so it draws without the items' input pictures.")
        self._working: set[bool] = set()
        """Whether it edits, for each kind of request that has gone through."""

    async def complete(self, request: Request) -> Reply:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._draw, request)

    async def close(self) -> None:
        self._closing.set()
        self._thread.shutdown(cancel_futures=True)
        # The judge needs the memory.
        del self._painter, self._editor
        _free_memory()

    def _draw(self, request: Request) -> Reply:
        edits = bool(request.pictures) and self._editor is not None
        pipeline: Any = self._editor if edits else self._painter
        inputs = [images.decode(picture, self._model.policy).convert("RGB") for picture in request.pictures if edits]
        # Noise from the CPU is the same on every device. A few pipelines draw more from the global generator.
        torch.manual_seed(request.seed)
        arguments = self._arguments | {
            "prompt": encodable(request.text),
            "generator": torch.Generator().manual_seed(request.seed),
            "callback_on_step_end": self._between_steps,
        }
        try:
            arguments |= _editing_arguments(pipeline, inputs, self._arguments) if edits else {}
            taken = parameters(pipeline)
            with redirect_stdout(sys.stderr):
                output = pipeline(**{name: value for name, value in arguments.items() if name in taken})
            picture = picture_file(output.images[0])
        except Exception as error:
            problem = self._explain(error, edits)
        else:
            self._working.add(edits)
            if any(any(getattr(output, name, None) or ()) for name in _SAFETY_FLAGS):
                return Reply("", "The safety checker blacked out the picture.", "refusal", 0, 0)
            return Reply("", input_tokens=0, output_tokens=0, picture=picture)
        # Only now have the frames gone that hold the tensors.
        _free_memory()
        raise problem

    def _between_steps(self, pipeline: Any, step: int, timestep: Any, tensors: Json) -> Json:
        if self._closing.is_set():
            raise RunStopped("interrupted")
        return tensors

    def _explain(self, error: Exception, edits: bool) -> Exception:
        model, said = self._model, one_line(error, 300) or type(error).__name__
        if is_out_of_memory(error):
            offload = f"""{model.flag("engine_options")} '{{"cpu_offload": true}}'"""
            return Failure("too_large", f"out of memory: try {offload}, or a smaller size ({one_line(said, 120)})")
        if edits in self._working:
            is_this_request = isinstance(error, ValueError | TypeError)
            return Failure("rejected", said) if is_this_request else RunStopped(f"{model.spec} failed: {said}")
        if self._editor is self._painter and not edits:
            return Failure("rejected", f"{model.spec} may only edit, and this item has no input pictures: {said}")
        return UsageError(f"{model.spec} cannot draw: {said} (check {model.flag('extra_body')})")


def _checked_arguments(model: Model, known: Json) -> Json:
    """An argument that only one of the two pipelines takes, such as strength, goes to that one."""
    arguments, flag = dict(model.sampling.extra_body), model.flag("extra_body")
    if "size" in arguments and "size" not in known:
        if not (size := re.fullmatch("([0-9]{1,5})x([0-9]{1,5})", str(arguments.pop("size")))):
            raise UsageError(f'{flag} has an invalid size: write it like "512x512", or give width and height')
        arguments |= {"width": int(size[1]), "height": int(size[2])}
    allowed = [name for name in known if name not in _OURS and not re.search("embeds|latents|callback", name)]
    if wrong := [name for name in arguments if name not in known or name in _OURS]:
        raise UsageError(f"{model.spec} takes no {', '.join(wrong)} in {flag}: choose from {', '.join(allowed)}")
    for name in arguments.keys() & {"width", "height", "num_inference_steps"}:
        if type(arguments[name]) is not int or arguments[name] < 1:
            raise UsageError(f"{name} in {flag} must be a whole number above 0, not {arguments[name]!r}")
    # The first edit may come only after other pictures have been stored under this setting.
    if not (isinstance(strength := arguments.get("strength", 1), int | float) and 0 < strength <= 1):
        raise UsageError(f"strength in {flag} must be above 0 and at most 1, not {strength!r}")
    return arguments


def _editing_arguments(pipeline: Any, inputs: list[Any], given: Json) -> Json:
    scale = getattr(pipeline, "vae_scale_factor", 8)
    latent = getattr(getattr(getattr(pipeline, "unet", None), "config", None), "sample_size", None)
    latent = getattr(pipeline, "default_sample_size", latent)
    side = latent * scale if isinstance(latent, int) else _USUAL_SIDE
    canvas = Canvas(side, min(8 * scale, _LARGEST_STEP), given.get("width"), given.get("height"))
    if len(inputs) > 1 and _TAKES_SEVERAL.search(type(pipeline).__name__):
        return {"image": [canvas.fitted(picture) for picture in inputs]}
    picture, settings = canvas.joined(inputs), parameters(pipeline) | given
    arguments = {"image": picture, "width": picture.width, "height": picture.height}
    strength, steps = settings.get("strength"), settings.get("num_inference_steps")
    if isinstance(strength, float) and strength > 0 and steps:
        # Only this share of the steps is run, which for a model of few steps would be none.
        arguments["num_inference_steps"] = max(steps, math.ceil(1 / strength))
    return arguments


def _free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
