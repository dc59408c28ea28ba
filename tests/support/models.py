"""Real models for the tests that are marked `model` or `engine`."""

import asyncio
import io
import json
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from coherence_eval.config.model import Model
from coherence_eval.config.options import Engine, Sampling
from coherence_eval.messages import Picture, Reply, Request
from coherence_eval.runners.chat import special_tokens
from coherence_eval.runners.registry import open_runner

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
UNSPLIT = json.dumps({"do_image_splitting": False})
# Most CPUs only emulate half precision.
EAGER = json.dumps({"enforce_eager": True, "dtype": "float32"})

_SPECIAL = [
    "<|endoftext|>",
    "<|im_start|>",
    "<|im_end|>",
    "<|vision_start|>",
    "<|vision_end|>",
    "<|image_pad|>",
    "<|video_pad|>",
    *(
        "<think>",
        "</think>",
        "[THINK]",
        "[/THINK]",
        "<|channel>",
        "<channel|>",
        "<|channel|>",
        "<|message|>",
        "<|end|>",
    ),
]
_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.content is string %}{{ message.content }}{% else %}{% for part in message.content %}"
    "{% if part.type == 'text' %}{{ part.text }}{% else %}<|vision_start|><|image_pad|><|vision_end|>{% endif %}"
    "{% endfor %}{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% if enable_thinking %}<think>{% endif %}{% endif %}"
)


def make_tiny_qwen(folder):
    """Qwen3-VL with two layers of random weights, and a token for each byte."""
    import torch
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    vocabulary = {token: index for index, token in enumerate([*sorted(ByteLevel.alphabet()), *_SPECIAL])}
    tokenizer = transformers.Qwen2Tokenizer(
        vocab=vocabulary, merges=[], eos_token="<|im_end|>", extra_special_tokens=_SPECIAL
    )
    sizes = {"patch_size": 16, "temporal_patch_size": 2}
    transformers.Qwen3VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(
            **sizes, size={"shortest_edge": 1024, "longest_edge": 65536}
        ),
        video_processor=transformers.Qwen3VLVideoProcessor(**sizes),
        tokenizer=tokenizer,
        chat_template=_TEMPLATE,
    ).save_pretrained(folder)
    rope = {"rope_type": "default", "rope_theta": 10000, "mrope_section": [12, 10, 10], "mrope_interleaved": True}
    config = transformers.Qwen3VLConfig(
        text_config={
            "vocab_size": len(vocabulary),
            "hidden_size": 128,
            "intermediate_size": 256,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "head_dim": 64,
            "max_position_embeddings": 4096,
            "rope_parameters": rope,
            "eos_token_id": vocabulary["<|im_end|>"],
        },
        vision_config=sizes
        | {"depth": 2, "hidden_size": 128, "intermediate_size": 256, "num_heads": 2, "out_hidden_size": 128}
        | {"deepstack_visual_indexes": [0]},
        image_token_id=vocabulary["<|image_pad|>"],
        video_token_id=vocabulary["<|video_pad|>"],
        vision_start_token_id=vocabulary["<|vision_start|>"],
        vision_end_token_id=vocabulary["<|vision_end|>"],
    )
    torch.manual_seed(0)
    transformers.Qwen3VLForConditionalGeneration(config).to(torch.bfloat16).save_pretrained(folder)
    return folder


LESSONS = {
    "plain": "Yes<|im_end|>",
    "mistral": "[THINK]A[/THINK]B<|im_end|>",
    "gemma": "<|channel>thought\nA<channel|>B<|im_end|>",
    "harmony": "<|channel|>analysis<|message|>A<|end|><|channel|>final<|message|>B<|im_end|>",
    "open": "C</think>D<|im_end|>",
    "open, endless": "A" * 44,
}
"""What the adapter is taught to reply. Its template opens the thinking after a question that begins with "open"."""

# As LLaVA's does, it puts a message's pictures before its text.
_ADAPTERS_TEMPLATE = (
    "{% for message in messages %}<|im_start|>"
    "{% for part in message.content | selectattr('type', 'eq', 'image') %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% endfor %}"
    "{% for part in message.content | selectattr('type', 'eq', 'text') %}{{ part.text }}{% endfor %}{% endfor %}"
    "<|im_start|>{% if messages[-1].content[0].get('text', '').startswith('open') %}<think>{{ '\\n' }}{% endif %}"
)


def make_adapter(base, folder):
    """A LoRA adapter for the tiny Qwen, vision encoder included, with a template and a picture size of its own."""
    import peft
    import torch
    import transformers

    processor = transformers.AutoProcessor.from_pretrained(base, size={"shortest_edge": 16384, "longest_edge": 65536})
    processor.chat_template = _ADAPTERS_TEMPLATE
    processor.save_pretrained(folder)
    torch.manual_seed(0)
    layers = ["q_proj", "v_proj", "o_proj", "up_proj", "down_proj", "linear_fc2"]
    network = peft.get_peft_model(
        transformers.AutoModelForImageTextToText.from_pretrained(base, dtype="float32"),
        # Above vLLM's default rank, and none of those that it offers.
        peft.LoraConfig(r=24, lora_alpha=48, target_modules=layers),
    )
    for name, weight in network.named_parameters():
        if "visual" in name and "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.1)
    prompts = [
        processor.apply_chat_template([{"role": "user", "content": [{"type": "text", "text": question}]}])
        for question in LESSONS
    ]
    texts = [prompt + reply for prompt, reply in zip(prompts, LESSONS.values(), strict=True)]
    batch = processor.tokenizer(texts, padding=True, return_tensors="pt")
    labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
    for row, prompt in enumerate(prompts):
        labels[row, : len(processor.tokenizer(prompt).input_ids)] = -100
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(150):
        optimizer.zero_grad()
        network(**batch, labels=labels).loss.backward()
        optimizer.step()
    network.save_pretrained(folder)
    return folder


def make_tiny_pixtral(folder):
    """In Mistral's own format, with its real tokenizer. vLLM's dummy loader supplies the weights."""
    import mistral_common
    import safetensors.torch
    import torch

    folder.mkdir()
    (folder / "tekken.json").symlink_to(f"{mistral_common.__path__[0]}/data/tekken_240911.json")
    safetensors.torch.save_file({"norm.weight": torch.ones(128)}, folder / "consolidated.safetensors")
    text = {"dim": 128, "n_layers": 1, "head_dim": 64, "hidden_dim": 128, "n_heads": 2, "n_kv_heads": 2}
    text |= {"rope_theta": 1e6, "norm_eps": 1e-5, "vocab_size": 131072, "max_position_embeddings": 8192}
    vision = {"hidden_size": 64, "num_channels": 3, "image_size": 1024, "patch_size": 16, "intermediate_size": 64}
    vision |= {"num_hidden_layers": 1, "num_attention_heads": 1, "rope_theta": 1e4, "image_token_id": 10}
    (folder / "params.json").write_text(json.dumps(text | {"vision_encoder": vision}))
    return folder


def tiny_smolvlm():
    import torch
    import transformers

    processor = transformers.AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False)
    config = transformers.AutoConfig.from_pretrained(SMOLVLM)
    small = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config.vision_config.update(small)
    config.text_config.update(small | {"num_key_value_heads": 2, "head_dim": 16})
    torch.manual_seed(0)
    return transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float32), processor


def smolvlm_with_template(template, folder):
    """The same weights."""
    from huggingface_hub import snapshot_download

    folder.mkdir()
    for path in Path(snapshot_download(SMOLVLM, allow_patterns=["*.json", "*.txt", "*.safetensors"])).iterdir():
        if path.name != "chat_template.json":
            (folder / path.name).symlink_to(path)
    (folder / "chat_template.jinja").write_text(template)
    return folder


class Exchange(NamedTuple):
    prompt: str
    """As the network got it, with each run of one special token written once."""
    reply: Reply


def ask(model, requests):
    """Opens the model's runner once, and gives an `Exchange` for each of the named requests."""
    runner, prompts = open_runner(model, 2), []
    on_vllm = model.runner == "vllm"
    engine = runner._engine if on_vllm else runner._network
    generate, tokenizer = engine.generate, engine.renderer.tokenizer if on_vllm else runner._tokenizer

    def watched(*arguments, **options):
        tokens = arguments[0]["prompt_token_ids"] if on_vllm else options["input_ids"][0].tolist()
        special = set(special_tokens(tokenizer))
        once = [t for t, before in zip(tokens, [None, *tokens], strict=False) if t != before or t not in special]
        prompts.append(tokenizer.decode(once, skip_special_tokens=False))
        return generate(*arguments, **options)

    async def exchange(request):
        reply = await runner.complete(request)
        return Exchange(prompts[-1], reply)

    async def all_exchanges():
        try:
            return {name: await exchange(request) for name, request in requests.items()}
        finally:
            await runner.close()

    engine.generate = watched
    return asyncio.run(all_exchanges())


def local_model(runner, location, max_tokens=2, processor_options=None, **engine_options):
    options = (json.loads(EAGER) if runner == "vllm" else {}) | engine_options
    engine = Engine(processor_options=processor_options or {}, engine_options=options)
    return Model(f"{runner}:{location}", Sampling(max_tokens=max_tokens), engine=engine)


def picture(colour, size=(32, 32)):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), "PNG")
    return Picture(data=file.getvalue())


LABELLED = Request.of("Image 0:", picture("red"), "Image 1:", picture("blue"), "Which?")
