"""Finding a benchmark by its name."""

import runpy
import threading
from collections import defaultdict
from collections.abc import Callable, Set
from dataclasses import Field, fields, make_dataclass
from functools import cache
from importlib import import_module
from typing import Annotated, Any, Literal, get_args, get_origin

from cyclopts import Parameter

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.options import option
from coherence_eval.config.options import TASK_FLAGS, Checked, Options, changed, flag, ignored, validated
from coherence_eval.config.presets import VARIABLES, Presets
from coherence_eval.console import say
from coherence_eval.files import Json
from coherence_eval.problems import UsageError

BUILT_IN = {
    "coherence": "coherence.variants:Coherence",
    "mir": "mir:Mir",
    "alignmmbench": "alignmmbench:AlignMMBench",
    "mmie": "mmie:Mmie",
    "interleavedbench": "interleavedbench:InterleavedBench",
    "mmmu": "multiple_choice.mmmu:Mmmu",
    "mmmu-pro": "multiple_choice.mmmu_pro:MmmuPro",
    "blink": "multiple_choice.blink:Blink",
    "muirbench": "multiple_choice.muirbench:MuirBench",
    "choice": "multiple_choice.choice:Choice",
}
# runpy borrows a name in sys.modules, and a suite opens benchmarks on several threads.
_LOADING = threading.RLock()


def benchmark_class(name: str) -> type[Benchmark[Any]]:
    """A built-in benchmark, or the user's own as FILE.py:CLASS or MODULE:CLASS."""
    place = f"{__package__}.{BUILT_IN[name.lower()]}" if name.lower() in BUILT_IN else name
    module, _, class_name = place.rpartition(":")
    if not module:
        raise UsageError(f"unknown benchmark '{name}': choose {', '.join(BUILT_IN)}, or your own as FILE.py:CLASS")
    load: Callable[[str], dict[str, Any]] = runpy.run_path if module.endswith(".py") else _module_names
    try:
        with _LOADING:
            found = load(module).get(class_name)
    except (ImportError, SyntaxError) as error:
        raise UsageError(f"cannot load the benchmark {name}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Benchmark)):
        raise UsageError(f"{module} has no subclass of Benchmark named {class_name}")
    return found


def open_benchmarks(name: str, given: Json) -> list[Benchmark[Any]]:
    """The variants that the given options ask for."""
    chosen, every = benchmark_class(name), validated(every_option(), given)
    own = chosen.options_type
    takes, wanted = options_of(chosen), {}
    for field in (field for field in fields(every) if field.name in changed(every)):
        value = getattr(every, field.name)
        if field.name in takes:
            if own and (choices := _choices(own, field.name)) and value not in choices:
                raise UsageError(f"{flag(field.name)} {value} does not apply to {chosen.name}: leave it out")
            wanted[field.name] = value
        else:
            _refuse_or_ignore(field.name, value, chosen)
    return chosen.variants(own(**wanted) if own else every)


def options_of(benchmark: type[Benchmark[Any]]) -> Set[str]:
    return {field.name for field in fields(benchmark.options_type)} if benchmark.options_type else benchmark.takes


def _refuse_or_ignore(name: str, value: object, chosen: type[Benchmark[Any]]) -> None:
    """A variable may be set in a shell for good, so it is no error."""
    if name == "official":
        built_in = chosen.name in BUILT_IN
        reason = f"{chosen.name} has no published code to follow" if built_in else f"it does not know {chosen.name}"
        if not Presets().source_of(name, value):
            raise UsageError(f"--official cannot be used, since {reason}: leave it out")
        say(ignored(name, reason))
    elif name in VARIABLES:
        say(ignored(name, f"it does not apply to {chosen.name}; see --official"))
    else:
        raise UsageError(f"{flag(name)} does not apply to {chosen.name}: leave it out")


@cache
def every_option() -> type[Checked]:
    """The options of all built-in benchmarks as one group of flags. Those of one name pool their choices."""
    owners: dict[str, list[Any]] = defaultdict(list)
    for own in filter(None, (benchmark_class(name).options_type for name in BUILT_IN)):
        for field in fields(own):
            owners[field.name].append(own)
    merged = [_merged(name, sharing) for name, sharing in owners.items()]
    # Without a module of ours, cyclopts takes the class for a single value.
    group = make_dataclass("Variant", merged, bases=(Checked,), frozen=True)
    group.__module__ = __name__
    return TASK_FLAGS(group)


def option_fields() -> list[Field[Any]]:
    """Every option of a run, the benchmarks' own included."""
    return [field for group in (*Options.groups().values(), every_option()) for field in fields(group)]


def _merged(name: str, owners: list[Any]) -> tuple[str, Any, Any]:
    declared = [own.__dataclass_fields__[name] for own in owners]
    choices = tuple(choice for own in owners for choice in _choices(own, name))
    kind = Literal[choices] | None if choices else declared[0].type
    help = " ".join(dict.fromkeys(field.metadata["help"] for field in declared))
    variable = declared[0].metadata["variable"]
    return name, Annotated[kind, Parameter(help=help, env_var=variable)], option(declared[0].default, help, variable)


def _choices(own: Any, name: str) -> list[str]:
    kinds = get_args(own.__dataclass_fields__[name].type)
    return [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]


def _module_names(module: str) -> dict[str, Any]:
    return vars(import_module(module))
