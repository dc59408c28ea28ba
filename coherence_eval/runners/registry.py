"""Finding and opening the runner of a model."""

import re
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from coherence_eval.config.endpoints import APIS, address_in_use, address_setting, key_variable
from coherence_eval.config.model import Model
from coherence_eval.problems import UsageError, needs_extra
from coherence_eval.runners.capabilities import Capabilities
from coherence_eval.runners.function_loading import check_function_name, function_name

RUNNERS = {
    "api": Capabilities("api:ApiRunner", remote=True, billed=True, draws=True, batch_api="openai:OpenAIBatches"),
    "anthropic": Capabilities(
        "anthropic:AnthropicRunner", ("anthropic",), remote=True, billed=True, batch_api="anthropic:AnthropicBatches"
    ),
    "gemini": Capabilities(
        "gemini:GeminiRunner",
        ("google.genai",),
        remote=True,
        billed=True,
        draws=True,
        image_models="image|banana",
        batch_api="gemini:GeminiBatches",
    ),
    "vllm": Capabilities(
        "vllm:VllmRunner",
        ("vllm",),
        loads_weights=True,
        tensor_parallel=True,
        limits_pictures=True,
        repeatable="when greedy",
    ),
    "transformers": Capabilities(
        "transformers:TransformersRunner", ("torch", "transformers"), loads_weights=True, repeatable="when greedy"
    ),
    "diffusers": Capabilities(
        "diffusers:DiffusersRunner",
        ("diffusers", "torch", "transformers"),
        loads_weights=True,
        writes=False,
        draws=True,
        repeatable="by seed",
    ),
    "python": Capabilities("function:FunctionRunner", batched=True, anonymous=True, draws=True),
    "baseline": Capabilities("baselines:BaselineRunner", names=("random", "identity"), repeatable="by seed"),
}
_IMPORTED = "outside"


def capabilities(spec: str) -> Capabilities:
    """Of a model's spec or a runner's name. A stored file may name a runner that we do not have."""
    runner = spec.partition(":")[0]
    return RUNNERS.get(runner) or Capabilities(imported=runner == _IMPORTED)


def imported_model(name: str) -> Model:
    return Model(f"{_IMPORTED}:{name}")


def function_spec(function: Callable[..., Any]) -> str:
    return f"python:{function_name(function)}"


def check_model(model: Model) -> None:
    """Refuse what cannot work, before anything is loaded or paid for."""
    can = capabilities(model.spec)
    if model.flag_prefix == "illustrator_" and not can.draws:
        drawing = " or ".join(f"{name}:" for name, other in RUNNERS.items() if other.draws)
        raise UsageError(f"{model.spec} cannot draw: give --illustrator a model that begins with {drawing}")
    if model.flag_prefix != "illustrator_" and not can.writes:
        raise UsageError(f"{model.spec} only draws, so it can neither answer nor judge: give it as --illustrator")
    if model.runner not in RUNNERS:
        raise UsageError(
            f"unknown runner '{model.runner}': write RUNNER:NAME, where RUNNER is one of {', '.join(RUNNERS)}"
        )
    if can.names and model.name not in can.names:
        choices = " or ".join(f"{model.runner}:{name}" for name in can.names)
        raise UsageError(f"unknown {model.runner} '{model.name}': choose {choices}")
    if can.batched and model.function is None:
        check_function_name(model)
    if can.remote:
        _check_endpoint(model)
    for extra, libraries in {model.runner: can.libraries, "ray": ("ray",) * _uses_ray(model)}.items():
        with needs_extra(extra):
            for library in libraries:
                if find_spec(library) is None:
                    raise ModuleNotFoundError(name=library)


def open_runner(model: Model, most_pictures: int) -> Any:
    """A `Runner`, or a `BatchRunner` where the capabilities say so."""
    return runner_class(model)(model, most_pictures)


def runner_class(model: Model) -> Any:
    module, name = ("ray:RayRunner" if _uses_ray(model) else str(capabilities(model.spec).runner)).split(":")
    return getattr(import_module(f"{__package__}.{module}"), name)


def uses_batch_api(model: Model) -> bool:
    return model.transport.batch and capabilities(model.spec).batch_api is not None


def open_batch_api(model: Model, runner: Any) -> Any:
    """A `BatchApi` on the runner's connections."""
    module, name = str(capabilities(model.spec).batch_api).split(":")
    return getattr(import_module(f"{__package__}.batches.{module}"), name)(model, runner)


def full_name(model: Model) -> str:
    """What a run's settings call the model."""
    can = capabilities(model.spec)
    return "function" if can.anonymous else model.location if can.loads_weights else model.name


def short_name(model: Model) -> str:
    """What a folder of the model's results is named after."""
    can = capabilities(model.spec)
    if can.names:
        return f"{model.runner}-{model.name}"
    if can.anonymous:
        return model.name.rpartition("/")[2].replace(".py:", ".").replace(":", ".")
    return model.name if can.remote else full_name(model).rstrip("/").rpartition("/")[2]


def address_of(model: Model) -> str:
    """Without a password or a query, either of which may be a secret."""
    address = urlsplit(address_in_use(model))
    shown = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
    return shown.replace(model.api_key, "[key]") if model.api_key and len(model.api_key) >= 16 else shown


def returns_pictures(model: Model) -> bool:
    """Whether its name says so. Any other model's pictures are taken too, if they come."""
    pattern = capabilities(model.spec).image_models
    return bool(pattern and re.search(pattern, model.name, re.IGNORECASE))


def is_repeatable(model: Model) -> bool:
    """Whether asking again for an unreadable reply is pointless."""
    sampling = model.sampling
    return capabilities(model.spec).repeatable != "never" and not (sampling.temperature or sampling.omit_temperature)


def is_greedy(model: Model) -> bool:
    """Whether even another seed gives the same reply."""
    return is_repeatable(model) and capabilities(model.spec).repeatable == "when greedy"


def _uses_ray(model: Model) -> bool:
    engine = model.engine
    spans_machines = engine.engine_options.get("distributed_executor_backend") == "ray"
    wanted = engine.replicas or (engine.ray_address and not spans_machines)
    can = capabilities(model.spec)
    return bool(wanted) and not (can.remote or can.batched)


def _check_endpoint(model: Model) -> None:
    native, key = APIS[model.runner].native, model.api_key
    variable, setting = key_variable(model), address_setting(model)
    if model.transport.api_base is None and key is None:
        wanted = (
            f"a key: set {variable}" if native else f"an API: set {setting} to its address and {variable} to your key"
        )
        raise UsageError(f"{model.spec} needs {wanted}")
    if native and model.transport.image_url_mode != "data_uri":
        raise UsageError(f"{model.spec} takes pictures and not paths: leave out {model.flag('image_url_mode')}")
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that is not valid in a key: paste it again")
    try:
        address = urlsplit(address_in_use(model))
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{setting} is not an address: write it like http://localhost:8000/v1")
