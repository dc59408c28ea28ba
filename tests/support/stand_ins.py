"""Runs one of the authors' scripts without a GPU: python stand_ins.py SCRIPT [ARGUMENTS...]

Each stand-in for a model posts what it was given to the test's server at API_BASE, and returns that server's reply.
"""

import http.client
import json
import os
import runpy
import sys
import zlib
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock
from urllib.parse import urlsplit

from PIL import Image

MODULES = """decord jsonlines sat sat.generation sat.generation.autoregressive_sampling
sat.generation.sampling_strategies sat.model sat.model.mixins torch torch.utils torch.utils.data torchvision
torchvision.transforms torchvision.transforms.functional transformers vllm"""


def pixels(picture):
    return [picture.mode, *picture.size, zlib.crc32(picture.tobytes())]


def ask(parts, **settings):
    """`parts` are texts and pictures. A picture travels as the checksum of its pixels."""
    content = [
        {"text": part} if isinstance(part, str) else {"type": "pixels", "pixels": pixels(part)} for part in parts
    ]
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(os.environ["API_BASE"]).port)
    connection.request("POST", "/", json.dumps({"messages": [{"role": "user", "content": content}], **settings}))
    reply = json.load(connection.getresponse())
    connection.close()
    return reply["choices"][0]["message"]["content"]


def parts_of(messages, pictures):
    (message,), pictures = messages, list(pictures)
    assert message["role"] == "user"
    parts = [part["text"] if part["type"] == "text" else pictures.pop(0) for part in message["content"]]
    assert not pictures
    return parts


def _vllm(modules):
    def generate(prompts, sampling_params):
        for one in prompts:
            parts = parts_of(one["prompt"], one.get("multi_modal_data", {}).get("image", ()))
            texts = [ask(parts, **sampling_params) for _ in range(sampling_params.get("n", 1))]
            yield SimpleNamespace(outputs=[SimpleNamespace(text=text) for text in texts])

    modules["vllm"].SamplingParams = dict
    modules["vllm"].LLM().generate = lambda prompts, sampling_params: list(generate(prompts, sampling_params))
    modules["transformers"].AutoProcessor.from_pretrained().apply_chat_template = lambda messages, **_: messages
    modules["transformers"].__version__ = "5"


def _critique_vlm(modules):
    """AlignMMBench's judge. What it decodes begins with the prompt."""

    @contextmanager
    def open_lines(path, mode):
        with open(path, mode, encoding="utf-8") as file:
            yield map(json.loads, file) if mode == "r" else SimpleNamespace(write=lambda row: write(row, file))

    def write(row, file):
        print(json.dumps(row), file=file)

    def decode(*_, **__):
        (role, _, prompt), _ = (call.args for call in tokenizer.build_single_message.call_args_list[-2:])
        sampling = modules["sat.generation.sampling_strategies"].BaseStrategy.call_args.kwargs
        return [f"<|{role}|>\n{prompt}<|assistant|>\n{ask([prompt], top_k=sampling['top_k'])}"]

    tokenizer = modules["transformers"].AutoTokenizer.from_pretrained()
    tokenizer.batch_decode = decode
    modules["jsonlines"].open = open_lines
    modules["torch"].no_grad = lambda: lambda function: function
    modules["sat.model"].ChatGLM3Model.from_pretrained.return_value = MagicMock(), None


def _intern_vl(modules):
    """MMIE's judge. Of a picture's tiles it gets the last, which shows all of it."""

    def stack(tiles):
        whole = MagicMock(picture=tiles[-1])
        whole.to().cuda.return_value = whole
        return whole

    def chat(tokenizer, pictures, prompt, settings, **_):
        first, *rest = prompt.split("<image>", len(pictures or ()))
        after = [part for pair in zip(pictures or (), rest, strict=True) for part in pair]
        return ask([first, *after], **settings), None

    modules["torchvision"].transforms.Compose.return_value = lambda tile: tile
    modules["torch"].stack, modules["torch"].cat = stack, lambda stacks, dim: [one.picture for one in stacks]
    modules["torch"].cuda.device_count.return_value = 1
    modules["transformers"].AutoModel.from_pretrained().eval().chat = chat


def _unresized(messages, **_):
    return [Image.open(part["image"]) for part in messages[0]["content"] if part["type"] == "image"], None, {}


def main():
    script = Path((arguments := sys.argv[1:])[0])
    sys.argv, sys.path[0], sys.dont_write_bytecode = arguments, str(script.parent), True
    if script.name == "vlm_infer.py" and find_spec("qwen_vl_utils"):
        import qwen_vl_utils  # noqa: F401
    else:
        sys.modules["qwen_vl_utils"] = SimpleNamespace(process_vision_info=_unresized)
    if script.name != "evaluate_arrangement_api.py":
        modules = {name: MagicMock() for name in MODULES.split()}
        {"evaluate.py": _critique_vlm, "main.py": _intern_vl}.get(script.name, _vllm)(modules)
        sys.modules.update(modules)
    if script.name == "evaluate.py":
        from prompt import category_CN

        # As published, the script stops with a KeyError on its own data.
        category_CN["Description"] = category_CN["Descrpition"]
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main()
