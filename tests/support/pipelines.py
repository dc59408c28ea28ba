"""Tiny diffusers pipelines with random weights, built from the library's own classes."""

import string

import diffusers
import torch
import transformers


def _tokenizer():
    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    vocabulary = {token: number for number, token in enumerate(["<|startoftext|>", "<|endoftext|>", *letters])}
    return transformers.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=32)


def _vae():
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 2, "up_block_types": ["UpDecoderBlock2D"] * 2}
    return diffusers.AutoencoderKL(block_out_channels=[8, 8], norm_num_groups=4, **blocks)


def make_stable_diffusion(folder, kind="StableDiffusionPipeline", channels=4, censoring=False):
    """It draws 32 x 32 pictures. The safety checker, if it has one, objects to all."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    text = sizes | {"vocab_size": 64, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    checker = extractor = None
    if censoring:
        from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker

        vision = sizes | {"image_size": 16, "patch_size": 8}
        checker = StableDiffusionSafetyChecker(transformers.CLIPConfig(text_config=text, vision_config=vision))
        checker.concept_embeds_weights.data.fill_(-2)
        extractor = transformers.CLIPImageProcessor(size=16, crop_size=16)
    unet = diffusers.UNet2DConditionModel(
        sample_size=16,
        in_channels=channels,
        block_out_channels=(8, 8),
        layers_per_block=1,
        norm_num_groups=4,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=16,
        attention_head_dim=2,
    )
    getattr(diffusers, kind)(
        vae=_vae(),
        text_encoder=transformers.CLIPTextModel(transformers.CLIPTextConfig(**text)),
        tokenizer=_tokenizer(),
        unet=unet,
        scheduler=diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=checker,
        feature_extractor=extractor,
        requires_safety_checker=censoring,
    ).save_pretrained(folder)
    return folder


def make_pixart(folder):
    """A kind that has no image-to-image pipeline."""
    torch.manual_seed(0)
    text = transformers.T5Config(vocab_size=64, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    transformer = diffusers.PixArtTransformer2DModel(
        sample_size=32,
        num_layers=1,
        num_attention_heads=2,
        attention_head_dim=8,
        cross_attention_dim=16,
        caption_channels=16,
    )
    diffusers.PixArtAlphaPipeline(
        tokenizer=_tokenizer(),
        text_encoder=transformers.T5EncoderModel(text),
        vae=_vae(),
        transformer=transformer,
        scheduler=diffusers.DDIMScheduler(),
    ).save_pretrained(folder)
    return folder
