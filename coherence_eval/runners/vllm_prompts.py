"""A request as the input of a vLLM engine."""

import asyncio
import io
from functools import partial
from typing import Any

import pybase64
from PIL import Image

from coherence_eval.config.model import Model
from coherence_eval.data import images
from coherence_eval.files import Json
from coherence_eval.messages import Picture, Request
from coherence_eval.runners.chat import chat_messages, template_options, text_cleaner
from coherence_eval.runners.chat_templates import (
    INTERLEAVE,
    as_one_part,
    keeps_pictures_in_place,
    unusable_template,
    with_content,
)

# Put before a template, it hands that template each message's string as a list of one text part.
_AS_ONE_PART = (
    "{% set wrapped = namespace(messages=[]) %}{% for message in messages %}"
    "{% set parts = [{'type': 'text', 'text': message.content}] %}"
    "{% set wrapped.messages = wrapped.messages + [dict(message, content=parts)] %}"
    "{% endfor %}{% set messages = wrapped.messages %}"
)


class VllmPrompts:
    def __init__(self, model: Model, renderer: Any, template: str | None, qwen_patch_size: int | None) -> None:
        from vllm.renderers.hf import HfRenderer
        from vllm.utils.mistral import is_mistral_tokenizer

        self._model, self._renderer, self._qwen_patch_size = model, renderer, qwen_patch_size
        self._clean = text_cleaner(renderer.tokenizer)
        self._for_mistral = is_mistral_tokenizer(renderer.tokenizer)
        # Mistral's control tokens have no spelling, so its prompt must never pass through text.
        self.template_options = template_options(model.sampling) | {"tokenize": self._for_mistral}
        template = self.template_options.pop("chat_template", template)
        self._chat: Json = {"chat_template": template, "chat_template_kwargs": self.template_options}
        self.template_moves_pictures = False
        """Whether the prompt depends on `interleave_mm_strings`."""
        if isinstance(renderer, HfRenderer) and renderer.model_config.is_multimodal_model:
            self._keep_pictures_in_place(template)

    def _keep_pictures_in_place(self, given: str | None) -> None:
        """`interleave_mm_strings` serves templates that take a string. One that reorders parts is made to take one."""
        from vllm.renderers.hf import resolve_chat_template, resolve_chat_template_content_format

        tokenizer, config = self._renderer.tokenizer, self._renderer.model_config
        template = resolve_chat_template(tokenizer, given, None, model_config=config)
        render = partial(tokenizer.apply_chat_template, chat_template=template, **self.template_options)
        takes_parts = (
            resolve_chat_template_content_format(given, None, "auto", tokenizer, model_config=config) == "openai"
        )
        self.template_moves_pictures = not (takes_parts and keeps_pictures_in_place(render))
        if takes_parts and self.template_moves_pictures and getattr(config.multimodal_config, INTERLEAVE):
            one_part = partial(as_one_part, placeholder="picture")
            if not keeps_pictures_in_place(lambda messages: render(with_content(messages, one_part))):
                raise unusable_template(self._model, render)
            self._chat |= {"chat_template": _AS_ONE_PART + template, "chat_template_content_format": "string"}

    async def render(self, request: Request) -> Any:
        from vllm.renderers.params import ChatParams

        messages = await asyncio.to_thread(chat_messages, request, self._picture_part, self._clean)
        tokenizing = self._renderer.default_chat_tok_params.with_kwargs(add_special_tokens=False)
        _, prompts = await self._renderer.render_chat_async([messages], ChatParams(**self._chat), tokenizing)
        return prompts[0]

    def _picture_part(self, picture: Picture) -> Json:
        image = images.decode(picture, self._model.policy)
        is_final = self._model.policy.images in images.LOSSLESS_POLICIES
        image = self._for_qwen(image) if self._qwen_patch_size and not is_final else image.convert("RGB")
        if self._for_mistral:
            return {"type": "image_url", "image_url": {"url": _data_url(image)}}
        return {"type": "image_pil", "image_pil": image}

    def _for_qwen(self, image: Image.Image) -> Any:
        from qwen_vl_utils import process_vision_info

        options = self._model.engine.processor_options
        part = {"type": "image", "image": image} | {k: options[k] for k in ("min_pixels", "max_pixels") if k in options}
        return process_vision_info([{"role": "user", "content": [part]}], image_patch_size=self._qwen_patch_size)[0][0]


def _data_url(image: Image.Image) -> str:
    """As a BMP, which keeps the pixels and holds no EXIF tag for vLLM to turn them by."""
    image.save(file := io.BytesIO(), "BMP")
    return f"data:image/bmp;base64,{pybase64.b64encode_as_string(file.getvalue())}"
