"""One example as a row of each trainer's format."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Text
from coherence_eval.runners.chat import defuse, encodable

# The model is unknown here, so these are the trainers' own markers and the usual shapes of control tokens.
_CONTROL_TOKEN = re.compile(
    r"<[|｜][^\s<>]{1,60}>|<\w{1,30}[|｜]>"
    r"|</?(?=[\w-]{1,60}>)[\w-]*?(?i:image|img|video|audio|vision|(?:start|begin|end)_of_|row_\d+_col_)[\w-]*>"
    r"|</?s>|<(?:bos|eos|pad|unk|bbox|ref-object|cot-process)>"
    r"|\[/?(?:IMG|IMG_BREAK|IMG_END|INST)\]|\{\{(?:image|video|audio)\}\}"
)


@dataclass(frozen=True)
class Example:
    id: str
    """The item's domain and its key. A JSON reader would turn a key alone into a date if it looked like one."""
    parts: list[Part]
    """The prompt. Each picture has the absolute path of its exported file."""
    answer: list[int]


@dataclass(frozen=True)
class Format:
    suffix: str
    own_columns: Callable[[Example, int], Json]
    advice: str
    """The setting that must fit the longest prompt, with a place for the number."""
    index_files: Callable[[list[str]], dict[str, Json]] = lambda names: {}
    """From the names of the row files, the further files that the trainer needs."""

    def row(self, example: Example, number: int) -> Json:
        images = [part.path for part in example.parts if isinstance(part, Picture)]
        return self.own_columns(example, number) | {
            "images": images,
            "answer": example.answer,
            "id": encodable(example.id),
        }


def _trl(example: Example, number: int) -> Json:
    content = [
        {"type": "text", "text": _as_text(part.text)} if isinstance(part, Text) else {"type": "image"}
        for part in example.parts
    ]
    return {
        "prompt": [{"role": "user", "content": content}],
        "completion": [{"role": "assistant", "content": [{"type": "text", "text": str(example.answer)}]}],
    }


def _verl(example: Example, number: int) -> Json:
    return {
        "data_source": "coherence",
        "prompt": [{"role": "user", "content": _with_markers(example)}],
        "reward_model": {"style": "rule", "ground_truth": str(example.answer)},
        "extra_info": {"index": number},
    }


def _sharegpt(example: Example, number: int) -> Json:
    turns = {"human": _with_markers(example), "gpt": str(example.answer)}
    return {"conversations": [{"from": speaker, "value": text} for speaker, text in turns.items()]}


def _llama_factory_index(names: list[str]) -> dict[str, Json]:
    layout = {"formatting": "sharegpt", "columns": {"messages": "conversations", "images": "images"}}
    return {"dataset_info.json": {name.removesuffix(".jsonl"): {"file_name": name} | layout for name in names}}


def _with_markers(example: Example) -> str:
    """Nothing goes between the parts, as in the chat templates that get them one by one."""
    return "".join(_as_text(part.text) if isinstance(part, Text) else "<image>" for part in example.parts)


def _as_text(text: str) -> str:
    return defuse(_CONTROL_TOKEN, text)


FORMATS = {
    "trl": Format(
        ".jsonl",
        _trl,
        "For SFT, set max_length=None or at least {}: TRL truncates rows at 1,024 by default. "
        "GRPO does not truncate prompts.",
    ),
    "verl": Format(".parquet", _verl, "Set data.max_prompt_length={}: verl's default is 512."),
    "sharegpt": Format(
        ".jsonl",
        _sharegpt,
        "Set cutoff_len to at least {} in LLaMA-Factory, whose default is 2,048, or --max_length in ms-swift.",
        _llama_factory_index,
    ),
}
