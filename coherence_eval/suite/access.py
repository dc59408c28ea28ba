"""The address and the key of each role in a suite. They go as a pair, so that no key reaches another provider."""

from pathlib import Path

from coherence_eval.config.endpoints import OPENAI_STYLE, api_of
from coherence_eval.config.options import Access
from coherence_eval.config.presets import VARIABLES, environment
from coherence_eval.files import Json
from coherence_eval.problems import UsageError
from coherence_eval.suite.file import ROLES, overlaid

ACCESS_KEYS = tuple(prefix + name for prefix in ROLES.values() for name in ("api_base", "api_key_env"))


def access_of(suite: Path, specs: Json, shared: Json, own: Json) -> dict[str, Access]:
    """For each role of `specs` that the file gives an address or a key. `own` is the model's table, `shared` the rest.

    Raises `UsageError` where a key is missing.
    """
    found = {}
    for role, spec in specs.items():
        if not (api := api_of(spec)):
            continue
        prefix = ROLES[role]
        # A judge or an illustrator without its own goes to the model's address, or to the one meant for api: models.
        if role != "model" and not _is_named(prefix, shared | own):
            if api.native or api_of(specs["model"]) is OPENAI_STYLE or environment(f"{prefix.upper()}API_BASE"):
                continue
            prefix = ""
        for_this_api = shared if prefix or not api.native else {}
        mine = own if prefix or role == "model" or not api_of(specs["model"]) else {}
        if _is_named(prefix, for_this_api | mine):
            found[role] = _access(suite, spec, prefix, for_this_api, mine)
    return found


def _is_named(prefix: str, values: Json) -> bool:
    return bool(values.get(f"{prefix}api_base") or values.get(f"{prefix}api_key_env"))


def _access(suite: Path, spec: str, prefix: str, shared: Json, own: Json) -> Access:
    api, base, key_option = api_of(spec) or OPENAI_STYLE, f"{prefix}api_base", f"{prefix}api_key_env"
    merged, setting = overlaid(shared, own), f"{base} in {suite}"
    address = merged.get(base, "")
    address_variables = api.address_variables if api.native or not prefix else VARIABLES[base]
    usual_keys = api.key_variables if api.native or not prefix else (f"{prefix.upper()}API_KEY",)
    elsewhere = next(filter(environment, address_variables), None)
    usual_address = environment(*address_variables) or shared.get(base) or api.address
    if variable := merged.get(key_option):
        if not address and (elsewhere or (prefix and not api.native)):
            doubt = f"{elsewhere} is set, but might not be" if elsewhere else "the suite does not give"
            raise UsageError(f"{doubt} the address that {key_option} is for: add {base}")
        return Access(address or None, _key_in(variable, key_option), setting, _shown(variable, key_option))
    if own.get(base) and not api.native:
        key = environment(*usual_keys) if address.rstrip("/") == usual_address.rstrip("/") else None
        return Access(address, key, setting, usual_keys[0] if key else f"{key_option} in {suite}")
    if elsewhere and not own.get(base):
        address, setting = usual_address, f"{elsewhere}, which overrides {setting}"
    return Access(address, environment(*usual_keys), setting, usual_keys[0])


def _key_in(variable: str, option: str) -> str:
    if key := environment(variable):
        return key
    raise UsageError(f"{_shown(variable, option)} is not set: set it to the API key")


def _shown(variable: str, option: str) -> str:
    """A key that was pasted in place of its variable's name must not reach a log."""
    looks_like_name = variable.isidentifier() and all(len(word) < 16 for word in variable.split("_"))
    return variable if looks_like_name else f"the variable that {option} names"
