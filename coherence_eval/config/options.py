"""Every option of a run, in groups. A field is a flag, a key of a config file and a keyword of `evaluate`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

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
JsonOption = Annotated[Json, _AS_JSON]


def _flags(heading: str) -> Parameter:
    return Parameter(name="*", group=Group.create_ordered(heading))


class _Checked:
    """Refuses numbers that make no sense, naming the flag."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name == "seed" or isinstance(value, bool) or not isinstance(value, int | float):
                continue
            may_be_zero = name.endswith(("temperature", "price", "reasks", "retry_seconds", "distractors"))
            if not (0 < value < float("inf") or (may_be_zero and value == 0)):
                raise UsageError(f"{flag(name)} must be {'0 or more' if may_be_zero else 'above 0'}, not {value}")


@_flags("Data")
@dataclass(frozen=True)
class Selection(_Checked):
    benchmark: str = "coherence"
    """coherence, mir, alignmmbench, mmie, interleavedbench, or your own as FILE.py:CLASS."""
    images_root: Annotated[Path | None, Parameter(env_var="IMAGES_ROOT")] = None
    """The folder that picture paths are relative to, if it is not where the dataset keeps it."""
    limit: int | None = None
    """Take a seeded sample of this many items, stratified by domain. A larger limit extends it."""


@_flags("Task")
@dataclass(frozen=True)
class Variant(_Checked):
    """What a benchmark asks. Each benchmark refuses the options that it does not have."""

    prompt: Path | None = None
    """A Jinja template to use instead of our wording."""
    upstream_prompts: Annotated[Path | None, Parameter(env_var="UPSTREAM_PROMPTS")] = None
    """COHERENCE: a clone of the published harness, whose exact wording to use."""
    ablation: Literal["text_only", "image_only", "both", "all"] | None = None
    """COHERENCE: withhold the pictures or the text. both runs the two; all adds the full task."""
    shuffles: int | None = None
    """COHERENCE: ask each item under this many seeded candidate orders."""
    distractors: int = 0
    """COHERENCE: add this many candidates from other articles."""
    protocol: Literal["pairwise", "direct"] | None = None
    """COHERENCE: pairwise asks Yes or No per picture and passage. MIR: direct skips the five reasoning steps."""
    samples: int | None = None
    """MIR: sample this many replies per item, to split the items into easy and hard."""
    judge_prompt: Path | None = None
    """A Jinja template to use instead of our rubric."""
    official_cut: bool = False
    """MMIE: cut what the judge sees at three pictures, as the official scorer does."""
    image_only_tasks: tuple[str, ...] = ()
    """InterleavedBench: the task names whose text is not judged."""


@_flags("Sampling")
@dataclass(frozen=True)
class Sampling(_Checked):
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
    """Passed to the API or the chat template, such as low or high."""
    extra_body: JsonOption = field(default_factory=dict)
    """More request fields as JSON: for the API's body, vLLM's SamplingParams or transformers' generate."""
    chat_template_options: JsonOption = field(default_factory=dict)
    """Chat template variables as JSON, such as enable_thinking."""


@_flags("Pictures")
@dataclass(frozen=True)
class ImagePolicy(_Checked):
    images: Literal["upright", "upstream"] = "upright"
    """upright: turned by EXIF, transparency on white. upstream: the published harness's pixels."""
    max_pixels: int | None = None
    """Scale larger pictures down to this area (width times height)."""


@_flags("Requests")
@dataclass(frozen=True)
class Transport(_Checked):
    """How requests travel. None of it changes an answer."""

    api_base: Annotated[str | None, Parameter(env_var=["API_BASE", "OPENAI_BASE_URL"])] = None
    """The API's address, such as http://localhost:8000/v1. Its key comes from API_KEY."""
    concurrency: int | None = None
    """The most requests in flight: 32 for an API and 256 for each vLLM engine, unless set."""
    requests_per_minute: float | None = None
    """Start no more requests than this."""
    timeout: float = 600
    """Seconds to wait for one API reply."""
    retry_seconds: float = 120
    """How long to keep retrying a request through rate limits and outages."""
    image_url_mode: Literal["data_uri", "file_url", "local_path"] = "data_uri"
    """The last two send paths, for a server on this disk, and bypass the image policy."""


@_flags("Local models")
@dataclass(frozen=True)
class Engine(_Checked):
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
class Pricing(_Checked):
    input_price: float | None = None
    """The price of a million input tokens."""
    output_price: float | None = None
    """The price of a million output tokens."""


@_flags("Caps")
@dataclass(frozen=True)
class Caps(_Checked):
    max_cost: float | None = None
    """Stop, resumably, before the run's cost passes this. Earlier spending counts."""
    max_total_tokens: int | None = None
    """Stop, resumably, before the run's tokens pass this. Earlier spending counts."""


@_flags("Judge")
@dataclass(frozen=True)
class Judging(_Checked):
    judge: str | None = None
    """The judge, written like --model."""
    judge_tag: str | None = None
    """Names the judge's folder, to keep one judge's verdicts under two settings. The judge's name, unless set."""
    judge_api_base: Annotated[str | None, Parameter(env_var="JUDGE_API_BASE")] = None
    """The judge's API, with its key in JUDGE_API_KEY. Where neither is set it shares the model's."""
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
    judge_reasks: int = 2
    """How often to ask again for an unreadable verdict."""
    judge_input_price: float | None = None
    """The price of a million of the judge's input tokens."""
    judge_output_price: float | None = None
    """The price of a million of the judge's output tokens."""


@_flags("Illustrator")
@dataclass(frozen=True)
class Illustrating(_Checked):
    illustrator: str | None = None
    """MMIE and InterleavedBench: api:MODEL draws the pictures that the answers describe."""
    illustrator_extra_body: JsonOption = field(default_factory=dict)
    """More fields for the images API as JSON, such as size."""
    picture_price: float | None = None
    """The price of one drawn picture."""


@Parameter(name="*")
@dataclass(frozen=True)
class Options:
    selection: Selection = field(default_factory=Selection)
    variant: Variant = field(default_factory=Variant)
    sampling: Sampling = field(default_factory=Sampling)
    policy: ImagePolicy = field(default_factory=ImagePolicy)
    transport: Transport = field(default_factory=Transport)
    engine: Engine = field(default_factory=Engine)
    pricing: Pricing = field(default_factory=Pricing)
    caps: Caps = field(default_factory=Caps)
    judging: Judging = field(default_factory=Judging)
    illustrating: Illustrating = field(default_factory=Illustrating)
    api_key: Annotated[str | None, Parameter(parse=False)] = field(default=None, repr=False)

    @classmethod
    def groups(cls) -> dict[str, Any]:
        return {group.name: group.type for group in fields(cls) if group.name != "api_key"}

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "Options":
        from pydantic import TypeAdapter, ValidationError

        groups: Json = {"api_key": keywords.pop("api_key", None)}
        for name, group in cls.groups().items():
            groups[name] = {
                option.name: keywords.pop(option.name) for option in fields(group) if option.name in keywords
            }
        if keywords:
            raise UsageError(f"unknown option {', '.join(keywords)}: the names are those of `run --help`")
        try:
            return TypeAdapter(cls).validate_python(groups)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{first['loc'][-1]}: {first['msg']}") from None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def changed(group: _Checked) -> Json:
    """The fields of a group that are not at their defaults."""
    defaults = vars(type(group)())
    return {name: value for name, value in vars(group).items() if value != defaults[name]}
