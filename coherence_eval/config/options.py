"""Every option of a run, in groups. A field is a flag, a key of a config file and a keyword of `evaluate`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

from coherence_eval.config.presets import VARIABLES, Presets
from coherence_eval.files import Json
from coherence_eval.problems import UsageError


def _json_object(_: type, tokens: Sequence[Token]) -> Json:
    try:
        if isinstance(value := json.loads(tokens[0].value), dict):
            return value
    except ValueError:
        pass
    raise ValueError("""write one JSON object in single quotes, like '{"name": false}'.""")


_AS_JSON = Parameter(converter=_json_object, n_tokens=1, accepts_keys=False, json_dict=False, metavar="JSON")
UrlMode = Literal["data_uri", "file_url", "local_path"]
_NO_FLAG = Parameter(parse=False)
JsonOption = Annotated[Json, _AS_JSON]
_BATCH_FLAG = Parameter(group=Group("Batches"))


def _flags(heading: str) -> Parameter:
    return Parameter(name="*", group=Group.create_ordered(heading))


@dataclass(frozen=True)
class Checked:
    """Refuses numbers that make no sense, naming the flag."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name == "seed" or isinstance(value, bool) or not isinstance(value, int | float):
                continue
            may_be_zero = getattr(type(self), name) == 0 or name.endswith(("price", "reasks", "retry_seconds", "step"))
            if not (0 < value < float("inf") or (may_be_zero and value == 0)):
                raise UsageError(f"{flag(name)} must be {'0 or more' if may_be_zero else 'above 0'}, not {value}")


@_flags("Data")
@dataclass(frozen=True)
class Selection(Checked):
    benchmark: str = "coherence"
    """coherence, mir, alignmmbench, mmie, interleavedbench, mmmu, mmmu-pro, blink, muirbench, choice, FILE.py:CLASS."""
    images_root: Annotated[Path | None, Parameter(env_var=VARIABLES["images_root"])] = None
    """The folder that picture paths are relative to, if it is not where the dataset keeps it."""
    limit: int | None = None
    """Take a seeded sample of this many items, stratified by domain. A larger limit extends it."""
    rules_from: Path | None = None
    """Results on an old rule, such as for distractors. A new run is then asked exactly what they were."""


TASK_FLAGS = _flags("Task")
"""The place in --help of the options that benchmarks declare."""


@_flags("Sampling")
@dataclass(frozen=True)
class Sampling(Checked):
    """Settings that change answers."""

    max_tokens: int = 6000
    """The longest reply, reasoning included."""
    temperature: float = 0.0
    """0 is greedy."""
    omit_temperature: bool = False
    """Send no temperature, for APIs that refuse one."""
    top_p: float | None = None
    """Nucleus sampling."""
    seed: int = 0
    """Each attempt's own seed derives from this one."""
    reasoning_effort: str | None = None
    """Such as low or high, for the API or the chat template. anthropic: and gemini: also take a number of tokens."""
    extra_body: JsonOption = field(default_factory=dict)
    """More request fields as JSON: for the API's body, vLLM's SamplingParams or transformers' generate."""
    chat_template_options: JsonOption = field(default_factory=dict)
    """Chat template variables as JSON, such as enable_thinking."""


@_flags("Pictures")
@dataclass(frozen=True)
class ImagePolicy(Checked):
    images: Literal["upright", "upstream", "plain", "qwen"] = "upright"
    """upright: turned by EXIF, on white. upstream: COHERENCE's pixels. plain: only made RGB. qwen: as qwen-vl-utils."""
    max_pixels: int | None = None
    """Scale larger pictures down to this area (width times height)."""
    min_pixels: int | None = None
    """With --images qwen, scale smaller pictures up to this area."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_pixels and self.images != "qwen":
            raise UsageError("--min-pixels works with --images qwen alone: add that, or leave it out")


@_flags("Requests")
@dataclass(frozen=True)
class Transport(Checked):
    """How requests travel. None of it changes an answer."""

    api_base: str | None = None
    """Such as http://localhost:8000/v1. Only api: models read API_KEY and [env var: API_BASE, OPENAI_BASE_URL]"""
    concurrency: int | None = None
    """The most requests in flight: 32 for an API and 256 for each vLLM engine, unless set."""
    batch_size: int = 8
    """The most conversations in one call of a python: function."""
    requests_per_minute: float | None = None
    """Start no more requests than this."""
    timeout: float = 600
    """Seconds to wait for one API reply, or for the next piece of a streamed one."""
    retry_seconds: float = 120
    """How long to keep retrying a request through rate limits and outages."""
    image_url_mode: UrlMode = "data_uri"
    """The last two send paths, for a server on this disk, and bypass the image policy."""
    stream: bool = False
    """Have replies streamed, which keeps long ones alive through gateways. An API that demands it gets it anyway."""
    batch: Annotated[bool, _BATCH_FLAG] = False
    """Use the provider's batch API, at half the price. Run the same command again to collect."""
    no_wait: Annotated[bool, _BATCH_FLAG, Parameter(negative="--wait")] = False
    """With --batch, collect what is ready, submit what is due, and exit."""
    poll_seconds: Annotated[float, _BATCH_FLAG] = 30
    """How long to wait between two looks at the batches."""
    batch_tokens: Annotated[int, _BATCH_FLAG] = 2_000_000
    """The most input tokens in one batch, which must fit the account's queue."""
    cancel_batches: Annotated[bool, _BATCH_FLAG, Parameter(negative=())] = False
    """Cancel the run's open batches and keep the replies that they had. Nothing new is asked."""


@_flags("Local models")
@dataclass(frozen=True)
class Engine(Checked):
    """Local models."""

    processor_options: JsonOption = field(default_factory=dict)
    """Options of the model's processor as JSON, such as do_image_splitting, or Qwen's min_pixels and max_pixels."""
    engine_options: JsonOption = field(default_factory=dict)
    """More options as JSON, for vLLM's engine or transformers' from_pretrained."""
    device: str | None = None
    """transformers: cpu, cuda, cuda:1 or mps. The best one in sight, unless set."""
    tensor_parallel_size: int = 1
    """vLLM: GPUs that share each layer."""
    pipeline_parallel_size: int = 1
    """vLLM: stages that the layers are split into."""
    max_model_len: int | None = None
    """vLLM: the context length."""
    trust_remote_code: bool = False
    """Run the Python code that comes with the model."""
    replicas: int | None = None
    """Run this many copies of the model as Ray actors."""
    ray_address: str | None = None
    """The Ray cluster to join. A local one starts, unless set."""


@_flags("Prices")
@dataclass(frozen=True)
class Pricing(Checked):
    input_price: float | None = None
    """The price of a million input tokens."""
    output_price: float | None = None
    """The price of a million output tokens."""


@_flags("Caps")
@dataclass(frozen=True)
class Caps(Checked):
    max_cost: float | None = None
    """Stop, resumably, before the run's cost passes this. Earlier spending counts."""
    max_total_tokens: int | None = None
    """Stop, resumably, before the run's tokens pass this. Earlier spending counts."""


@_flags("Early stopping")
@dataclass(frozen=True)
class Stopping(Checked):
    against: Path | None = None
    """A finished run's results. Take the items in a random order, and stop once the winner is known."""
    metric: str | None = None
    """The metric that --against decides on. The first of the tables, unless set."""
    margin: float | None = None
    """With --against, also stop once the two are known to be within this many points, as tables print them."""


@_flags("Judge")
@dataclass(frozen=True)
class Judging(Checked):
    judge: str | None = None
    """The judge, written like --model."""
    judge_tag: str | None = None
    """Names the judge's folder, to keep one judge's verdicts under two settings. The judge's name, unless set."""
    judge_api_base: str | None = None
    """The judge's address, if not the model's. Only an api: judge reads JUDGE_API_KEY and [env var: JUDGE_API_BASE]"""
    judge_image_url_mode: UrlMode | None = None
    """Like --image-url-mode, which it defaults to at the model's address. At another, it defaults to data_uri."""
    judge_max_tokens: int = 2048
    """The longest verdict."""
    judge_temperature: float = 0.0
    """0 is greedy."""
    judge_omit_temperature: bool = False
    """Send the judge no temperature."""
    judge_extra_body: JsonOption = field(default_factory=dict)
    """Like --extra-body, for the judge."""
    judge_processor_options: JsonOption = field(default_factory=dict)
    """Like --processor-options, which it defaults to."""
    judge_engine_options: Annotated[Json | None, _AS_JSON] = None
    """Like --engine-options, which it defaults to."""
    judge_device: str | None = None
    """Like --device, which it defaults to."""
    judge_tensor_parallel_size: int | None = None
    """Like --tensor-parallel-size, which it defaults to."""
    judge_pipeline_parallel_size: int | None = None
    """Like --pipeline-parallel-size, which it defaults to."""
    judge_max_model_len: int | None = None
    """Like --max-model-len, which it defaults to."""
    judge_trust_remote_code: bool | None = None
    """Like --trust-remote-code, which it defaults to."""
    judge_replicas: int | None = None
    """Like --replicas, which it defaults to."""
    judge_ray_address: str | None = None
    """Like --ray-address, which it defaults to."""
    judge_concurrency: int | None = None
    """Like --concurrency, which it defaults to."""
    judge_reasks: int = 2
    """How often to ask again for an unreadable verdict."""
    judge_input_price: float | None = None
    """The price of a million of the judge's input tokens."""
    judge_output_price: float | None = None
    """The price of a million of the judge's output tokens."""
    judge_batch: bool | None = None
    """Like --batch, which it defaults to."""


@_flags("Illustrator")
@dataclass(frozen=True)
class Illustrating(Checked):
    illustrator: str | None = None
    """MMIE and InterleavedBench: the api:, gemini:, diffusers: or python: model that draws what answers describe."""
    illustrator_tag: str | None = None
    """Names the folder of the drawn pictures. The illustrator's name, unless set."""
    illustrator_extra_body: JsonOption = field(default_factory=dict)
    """More fields for the API as JSON, such as size, or arguments of the pipeline, such as num_inference_steps."""
    illustrator_api_base: str | None = None
    """Its address, if not the model's. Only an api: one reads ILLUSTRATOR_API_KEY and ILLUSTRATOR_API_BASE."""
    illustrator_engine_options: JsonOption = field(default_factory=dict)
    """diffusers: options of from_pretrained as JSON, such as dtype, variant or device_map."""
    illustrator_device: str | None = None
    """Like --device, which it defaults to."""
    picture_price: float | None = None
    """The price of one drawn picture."""


@_flags("Training")
@dataclass(frozen=True)
class Tracking(Checked):
    tracker: Literal["wandb", "mlflow", "tensorboard", "trackio"] | None = None
    """Log the scores there. Each needs the extra of its name. Its failure never fails the run."""
    step: int | None = None
    """The training step of these weights, for the tracker and for figures."""
    tracker_run: str | None = None
    """Names the tracker's run. The tag without the step's number, unless set."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.step and self.step >= 2**63:
            raise UsageError(f"--step must be below 2**63, not {self.step}")
        if self.tracker_run and not self.tracker:
            raise UsageError("--tracker-run names a run in a tracker: add --tracker, or leave it out")


@dataclass(frozen=True)
class Access:
    """An address and its key, as a suite gives them. No variable replaces either."""

    address: str | None
    key: str | None = field(repr=False)
    address_setting: str
    """Where the address is written, in words."""
    key_setting: str
    """The variable that holds the key, or the option that would name it."""


@Parameter(name="*")
@dataclass(frozen=True)
class Options:
    selection: Selection = field(default_factory=Selection)
    sampling: Sampling = field(default_factory=Sampling)
    policy: ImagePolicy = field(default_factory=ImagePolicy)
    transport: Transport = field(default_factory=Transport)
    engine: Engine = field(default_factory=Engine)
    pricing: Pricing = field(default_factory=Pricing)
    caps: Caps = field(default_factory=Caps)
    stopping: Stopping = field(default_factory=Stopping)
    judging: Judging = field(default_factory=Judging)
    illustrating: Illustrating = field(default_factory=Illustrating)
    tracking: Tracking = field(default_factory=Tracking)
    variant: Annotated[Json, _NO_FLAG] = field(default_factory=dict)
    """The options that were given for the benchmark, which checks them itself."""
    functions: Annotated[dict[str, Callable[..., Any]], _NO_FLAG] = field(default_factory=dict)
    """Those that a caller gave as the model, the judge or the illustrator, by that option's name."""
    presets: Annotated[Presets, _NO_FLAG] = field(default_factory=Presets)
    """What config files said, so that a run can tell where an option came from."""
    api_key: Annotated[str | None, _NO_FLAG] = field(default=None, repr=False)
    access: Annotated[dict[str, Access], _NO_FLAG] = field(default_factory=dict)
    """By the option that names the role's model."""
    answering: Annotated[str | None, _NO_FLAG] = None
    """The model under test, where one is run: the address and the key that were given are its own."""

    @classmethod
    def groups(cls) -> dict[str, Any]:
        return {
            one.name: one.type for one in fields(cls) if isinstance(one.type, type) and issubclass(one.type, Checked)
        }

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "Options":
        presets = Presets(given=frozenset(name for name, value in keywords.items() if value is not None))
        groups = {
            name: validated(group, {one.name: keywords.pop(one.name) for one in fields(group) if one.name in keywords})
            for name, group in cls.groups().items()
        }
        return cls(**groups, api_key=keywords.pop("api_key", None), variant=keywords, presets=presets)

    def overrides(self) -> list[str]:
        """A note on each path that a variable gives in place of a config file's. A model's address gets its own."""
        paths = {"images_root": self.selection.images_root} | self.variant
        sources = {
            name: self.presets.source_of(name, path)
            for name, path in paths.items()
            if path and name in VARIABLES and name in self.presets.values
        }
        return [
            f"Using {paths[name]}, from {source}"
            for name, source in sources.items()
            if source and "overrides" in source
        ]


def validated(group: type[Checked], values: Json) -> Any:
    from pydantic import TypeAdapter, ValidationError

    if unknown := [name for name in values if name not in vars(group())]:
        raise UsageError(f"unknown option {', '.join(unknown)}: the names are those of `run --help`")
    try:
        return TypeAdapter(group).validate_python(values) if values else group()
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{first['loc'][0]}: {first['msg']}") from None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def ignored(name: str, reason: str) -> str:
    """A note on an option that a variable may have set for good."""
    return f"Note: {flag(name)} (or {VARIABLES[name][0]}) is ignored, since {reason}."


def changed(group: Checked) -> Json:
    """The fields of a group that are not at their defaults."""
    defaults = vars(type(group)())
    return {name: value for name, value in vars(group).items() if value != defaults[name]}
