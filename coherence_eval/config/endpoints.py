"""Where each kind of API is, and which variables hold its address and its key."""

from dataclasses import dataclass

from coherence_eval.config.model import Model
from coherence_eval.config.presets import VARIABLES


@dataclass(frozen=True)
class Api:
    address: str
    address_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    native: bool = True
    """It belongs to one provider, so no variable of another API, the judge's included, says where its key goes."""


OPENAI_STYLE = Api("https://api.openai.com/v1", VARIABLES["api_base"], ("API_KEY", "OPENAI_API_KEY"), native=False)
APIS = {
    "api": OPENAI_STYLE,
    "anthropic": Api("https://api.anthropic.com", ("ANTHROPIC_BASE_URL",), ("ANTHROPIC_API_KEY",)),
    "gemini": Api("https://generativelanguage.googleapis.com", ("GOOGLE_GEMINI_BASE_URL",), ("GEMINI_API_KEY",)),
}


def api_of(spec: object) -> Api | None:
    """None for a model that runs here."""
    return APIS.get(str(spec).partition(":")[0])


def address_in_use(model: Model) -> str:
    return model.transport.api_base or APIS[model.runner].address


def address_setting(model: Model) -> str:
    """What a message should tell the user to check."""
    if model.access:
        return model.access.address_setting
    return model.flag("api_base") if APIS[model.runner].native else f"{model.flag_prefix.upper()}API_BASE"


def key_variable(model: Model) -> str:
    if model.access:
        return model.access.key_setting
    api = APIS[model.runner]
    return api.key_variables[0] if api.native else f"{model.flag_prefix.upper()}API_KEY"
