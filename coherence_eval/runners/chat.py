"""A request as chat messages, for each runner's own way of holding a picture."""

import re
from collections.abc import Callable
from typing import Any

from coherence_eval.config.options import Sampling
from coherence_eval.files import Json
from coherence_eval.messages import Picture, Request, Text

TOP_LOGPROBS = 20

_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """Lone surrogates crash tokenizers, here and on servers."""
    return _SURROGATE.sub("\ufffd", text)


def chat_messages(
    request: Request,
    picture_part: Callable[[Picture], Json],
    clean: Callable[[str], str] = encodable,
    *,
    always_parts: bool = False,
) -> list[Json]:
    """A message without pictures is one string unless `always_parts`, since text-only models take nothing else."""
    messages = []
    for message in request.messages:
        content: Any = [
            {"type": "text", "text": clean(part.text)} if isinstance(part, Text) else picture_part(part)
            for part in message.parts
        ]
        if not always_parts and all(isinstance(part, Text) for part in message.parts):
            content = "\n".join(part["text"] for part in content)
        messages.append({"role": message.role, "content": content})
    return messages


def special_tokens(tokenizer: Any) -> dict[int, str]:
    named = {tokenizer.convert_tokens_to_ids(token): token for token in tokenizer.all_special_tokens}
    added = getattr(tokenizer, "added_tokens_decoder", {})
    return named | {number: token.content for number, token in added.items() if token.special}


def text_cleaner(tokenizer: Any) -> Callable[[str], str]:
    """Keeps an article's own "<image>" from being read as the model's control token."""
    special = special_tokens(tokenizer).values()
    pattern = re.compile("|".join(re.escape(token) for token in special if len(token.strip()) > 2) or "(?!)")
    return lambda text: defuse(pattern, text)


def defuse(control_token: re.Pattern[str], text: str) -> str:
    """Puts a zero-width space into each token, so that it is read as text."""
    return control_token.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", encodable(text))


def template_options(sampling: Sampling) -> Json:
    effort = {"reasoning_effort": sampling.reasoning_effort} if sampling.reasoning_effort else {}
    return {"add_generation_prompt": True, "tokenize": False} | effort | sampling.chat_template_options
