"""Between a function and its name, such as python:FILE.py:NAME or python:MODULE:NAME."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from coherence_eval.config.model import Model
from coherence_eval.files import absolute, digest
from coherence_eval.problems import FunctionFailed, UsageError


def function_name(function: Callable[..., Any]) -> str:
    named = getattr(function, "func", function)  # A partial has no name of its own.
    name = getattr(named, "__qualname__", type(named).__name__).rpartition("<locals>.")[2]
    return f"lambda-{digest(_outline(named.__code__))[:6]}" if name.endswith("<lambda>") else name


def _outline(code: CodeType) -> list[Any]:
    """What tells one lambda from another, wherever it was typed."""
    constants = [_outline(one) if isinstance(one, CodeType) else _spelled(one) for one in code.co_consts]
    return [code.co_code.hex(), code.co_names, code.co_freevars, constants]


def _spelled(constant: object) -> str:
    """A set's own order differs from process to process."""
    return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)


def check_function_name(model: Model) -> None:
    """Without importing anything, which may load weights."""
    place, _, name = model.name.rpartition(":")
    if not (place and name.isidentifier()):
        raise UsageError(f"'{model.spec}' names no function: write {model.runner}:FILE.py:NAME")
    if place.endswith(".py"):
        if not absolute(Path(place)).is_file():
            raise UsageError(f"there is no file {place}: check the path in {model.spec}")
    elif not (package := place.partition(".")[0]).isidentifier() or find_spec(package) is None:
        raise UsageError(f"no module {place} is installed: name a file, as in {model.runner}:FILE.py:{name}")


def load_function(model: Model, cleanup: ExitStack) -> Callable[..., Any]:
    place, _, name = model.name.rpartition(":")
    try:
        module = (
            cleanup.enter_context(_imported(absolute(Path(place)))) if place.endswith(".py") else import_module(place)
        )
    except (Exception, SystemExit) as error:
        raise FunctionFailed(error) from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise UsageError(f"{place} has no function named {name}")
    return function


@contextmanager
def _imported(file: Path) -> Iterator[ModuleType]:
    """With its folder on the path, as a script has.

    It is forgotten afterwards, which frees its weights. So are the modules beside it, since another checkpoint's have
    the same names.
    """
    earlier = set(sys.modules)
    name = f"_{file.stem}" if file.stem in sys.modules else file.stem
    spec = spec_from_file_location(name, file)
    assert spec and spec.loader
    sys.modules[name] = module = module_from_spec(spec)
    sys.path.insert(0, str(file.parent))
    try:
        spec.loader.exec_module(module)
        yield module
    finally:
        sys.path.remove(str(file.parent))
        own = {name, *(new for new in set(sys.modules) - earlier if _lies_in(file.parent, new))}
        for loaded in [loaded for loaded in list(sys.modules) if loaded.partition(".")[0] in own]:
            del sys.modules[loaded]


def _lies_in(folder: Path, module: str) -> bool:
    spec = getattr(sys.modules.get(module), "__spec__", None) if "." not in module else None
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return any(Path(place).parent == folder for place in places or ())
