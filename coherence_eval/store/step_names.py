"""The training step in a checkpoint's name."""

import re

PLACEHOLDER = "{step}"
_WORD = r"(?:global[-_]?)?steps?|checkpoint|ckpt|chkpt|iter(?:ation)?"
_NUMBER = r"(?P<number>[0-9]{1,15}(?:(?:\.[0-9]{1,3})?k)?)"
_STEPS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        # A letter or a decimal after the number makes it a size or a version, as in ckpt-7b and step-3.5.
        rf"(?<![a-z])(?:{_WORD})[-_.= ]?{_NUMBER}(?![a-z0-9]|\.[0-9])",
        rf"(?<![a-z0-9.]){_NUMBER}[-_]?steps(?![a-z])",
        rf"^{_NUMBER}$",
    )
]
_EPOCH = re.compile(r"(?<![a-z])epoch[-_=]?[0-9]+[-_]?", re.IGNORECASE)
_STEP_PART = re.compile(
    rf"[-_.,/ ]*(\()?(?:(?<![a-z])(?:{_WORD})[-_.= ]?)?\{{step}}(?:[-_]?steps)?(?(1)\))", re.IGNORECASE
)


def step_in(name: str) -> int | None:
    if (found := _find_step(name)) is None:
        return None
    number = found["number"].lower()
    return round(float(number[:-1]) * 1000) if number.endswith("k") else int(number)


def step_pattern(name: str, step: int) -> str:
    """What the names of one training run share: this one with a placeholder for its step, and without its epoch."""
    if (found := _find_step(name)) and step_in(name) == step:
        pattern = name[: found.start("number")] + PLACEHOLDER + name[found.end("number") :]
    else:
        last = rf"(.*)(?<![0-9])(?<![0-9]\.)0*{step}(?![0-9A-Za-z]|\.[0-9])"
        pattern = re.sub(last, rf"\g<1>{PLACEHOLDER}", name, count=1)
    return _EPOCH.sub("", pattern) or PLACEHOLDER


def without_step(pattern: str) -> str:
    """exp2 for exp2-step-{step}."""
    bare = _STEP_PART.sub("", pattern).strip("-_., ")
    return re.sub(r"^\(([^()]*)\)$", r"\1", bare)


def _find_step(name: str) -> re.Match[str] | None:
    """The last one, since a model's own name may look like a step."""
    return next((found[-1] for pattern in _STEPS if (found := list(pattern.finditer(name)))), None)
