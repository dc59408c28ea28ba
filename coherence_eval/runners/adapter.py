"""A LoRA adapter's folder, as peft saves it."""

import json
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.config.model import Model
from coherence_eval.files import Json, read_text
from coherence_eval.problems import UsageError


@dataclass(frozen=True)
class Adapter:
    folder: str
    config: Json

    @classmethod
    def of(cls, model: Model) -> "Adapter | None":
        """None also for a folder with whole weights, where the adapter's file may be left from before a merge."""
        path = Path(model.location, "adapter_config.json")
        if not path.is_file() or _holds(model.location, "model*.safetensors", "pytorch_model*.bin"):
            return None
        try:
            config = json.loads(read_text(path))
        except ValueError as error:
            raise UsageError(f"{path} is not valid JSON: {error}") from None
        if not isinstance(config, dict) or not config.get("base_model_name_or_path"):
            raise UsageError(f"{path} names no base model: make it a JSON object with base_model_name_or_path")
        if not _holds(model.location, "adapter_model.safetensors", "adapter_model.bin"):
            raise UsageError(f"{model.location} has no adapter_model.safetensors: copy the adapter's whole folder")
        return cls(model.location, config)

    @property
    def base(self) -> str:
        return str(self.config["base_model_name_or_path"])

    @property
    def has_tokenizer(self) -> bool:
        return _holds(self.folder, "tokenizer_config.json")

    @property
    def has_picture_settings(self) -> bool:
        return _holds(self.folder, "preprocessor_config.json", "processor_config.json")

    @property
    def chat_template(self) -> str | None:
        path = Path(self.folder, "chat_template.jinja")
        return read_text(path) if path.is_file() else None


def what_to_check(adapter: Adapter | None) -> str:
    """For the advice after a model has failed to load."""
    return f"the base model in adapter_config.json ({adapter.base})" if adapter else "the Hub id or folder"


def _holds(folder: str, *patterns: str) -> bool:
    return any(any(Path(folder).glob(pattern)) for pattern in patterns)
