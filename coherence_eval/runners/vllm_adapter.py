"""A LoRA adapter on vLLM, which skips without an error whatever it cannot place."""

import re
from pathlib import Path
from typing import Any, get_args

from coherence_eval.config.model import Model
from coherence_eval.files import Json
from coherence_eval.problems import UsageError, one_line
from coherence_eval.runners.adapter import Adapter

_VISION_WEIGHT = re.compile("vision|visual|vpm|projector|connector|merger|resampler|mlp1")


class VllmAdapter:
    def __init__(self, adapter: Adapter, model: Model) -> None:
        from vllm.lora.request import LoRARequest

        self._adapter, self._model = adapter, model
        self.request = LoRARequest("adapter", 1, adapter.folder)
        in_vision = [bool(_VISION_WEIGHT.search(name)) for name in self._weight_names()]
        self._changes_vision, self.changes_language = any(in_vision), not all(in_vision)

    def engine_options(self) -> Json:
        from vllm.config.lora import MaxLoRARanks

        adapter, ranks = self._adapter, get_args(MaxLoRARanks)
        if (kind := adapter.config.get("peft_type", "LORA")) != "LORA":
            raise self.unusable(f"it is {kind}, not LoRA")
        rank = max([adapter.config["r"], *(adapter.config.get("rank_pattern") or {}).values()])
        return {
            "model": adapter.base,
            "tokenizer": adapter.folder if adapter.has_tokenizer else None,
            "mm_processor_kwargs": self._picture_settings() | self._model.engine.processor_options or None,
            "enable_lora": True,
            "max_lora_rank": next((allowed for allowed in ranks if allowed >= rank), ranks[-1]),
            "enable_tower_connector_lora": self._changes_vision,
        }

    def check(self, arguments: Any, model_config: Any) -> None:
        """Before the weights load."""
        from vllm.config.lora import LoRAConfig
        from vllm.lora.peft_helper import PEFTHelper

        try:
            helper = PEFTHelper.from_local_dir(self._adapter.folder, None)
            helper.validate_legal(LoRAConfig(max_lora_rank=arguments.max_lora_rank))
        except ValueError as error:
            raise self.unusable(one_line(error, 300).rstrip(".")) from None
        if self._changes_vision:
            network, _ = model_config.registry.resolve_model_cls(model_config.architectures, model_config)
            if not getattr(network, "supports_tower_connector_lora", False):
                raise self.unusable("it would leave out the adapter's weights for this model's vision encoder")

    def unusable(self, reason: str) -> UsageError:
        return UsageError(
            f"vLLM cannot apply the adapter {self._model.name}: {reason} "
            f"(use transformers:{self._model.name}, or merge the adapter into its base model)"
        )

    def _weight_names(self) -> list[str]:
        import safetensors
        import torch

        path = Path(self._adapter.folder, "adapter_model.safetensors")
        if not path.exists():
            return list(torch.load(path.with_suffix(".bin"), map_location="meta", weights_only=True))
        with safetensors.safe_open(path, "pt") as weights:
            return list(weights.keys())

    def _picture_settings(self) -> Json:
        """vLLM reads the picture processor from the base model, so it is told where the adapter's differs."""
        from transformers import AutoImageProcessor

        if not self._adapter.has_picture_settings:
            return {}
        own, base = (
            AutoImageProcessor.from_pretrained(source, trust_remote_code=self._model.engine.trust_remote_code).to_dict()
            for source in (self._adapter.folder, self._adapter.base)
        )
        return {name: value for name, value in own.items() if value != base.get(name)}
