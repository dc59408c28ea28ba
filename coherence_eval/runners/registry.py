"""Finding and opening the runner of a model."""

from importlib import import_module
from importlib.util import find_spec
from urllib.parse import urlsplit

from coherence_eval.config.model import Model
from coherence_eval.problems import UsageError, needs_extra
from coherence_eval.runners.base import Runner

RUNNERS = {
    "api": "api:ApiRunner",
    "vllm": "vllm:VllmRunner",
    "transformers": "transformers:TransformersRunner",
    "baseline": "baselines:BaselineRunner",
}
_LIBRARIES = {"vllm": ("vllm",), "transformers": ("torch", "transformers"), "ray": ("ray",)}


def check_model(model: Model) -> None:
    """Refuse what cannot work, before anything is loaded or paid for."""
    if model.runner not in RUNNERS:
        raise UsageError(
            f"unknown runner '{model.runner}': put one of {', '.join(RUNNERS)} and a colon before the name"
        )
    if model.runner == "baseline" and model.spec not in ("baseline:random", "baseline:identity"):
        raise UsageError(f"unknown baseline '{model.name}': choose baseline:random or baseline:identity")
    if model.runner == "api":
        _check_endpoint(model)
    for extra in (model.runner, "ray") if _uses_ray(model) else (model.runner,):
        with needs_extra(extra):
            for library in _LIBRARIES.get(extra, ()):
                if find_spec(library) is None:
                    raise ModuleNotFoundError(name=library)


def open_runner(model: Model, most_pictures: int) -> Runner:
    module, name = ("ray:RayRunner" if _uses_ray(model) else RUNNERS[model.runner]).split(":")
    runner: Runner = getattr(import_module(f"{__package__}.{module}"), name)(model, most_pictures)
    return runner


def is_repeatable(model: Model) -> bool:
    """Whether asking again would only give the same reply."""
    return model.runner != "api" and model.sampling.temperature == 0 and not model.sampling.omit_temperature


def _uses_ray(model: Model) -> bool:
    engine = model.engine
    spans_machines = engine.engine_options.get("distributed_executor_backend") == "ray"
    return model.runner != "api" and bool(engine.replicas or (engine.ray_address and not spans_machines))


def _check_endpoint(model: Model) -> None:
    prefix, base, key = model.flag_prefix.upper(), model.transport.api_base, model.api_key
    if base is None and key is None:
        raise UsageError(
            f"{model.spec} needs an API: set {prefix}API_BASE to its address and {prefix}API_KEY to your key"
        )
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(f"{prefix}API_KEY holds a character that no key has: paste it again")
    try:
        address = urlsplit(base or "https://api.openai.com")
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{prefix}API_BASE is not an address: write it like http://localhost:8000/v1")
