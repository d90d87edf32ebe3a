"""The operator's settings for the model. Neither its URL nor its key is ever sent to a caller."""

from functools import cache
from typing import Annotated

from msgspec import Meta, Struct, field

from app.errors import Unavailable
from sandboxd.host import Positive, from_environment

_HTTP = Meta(pattern="^https?://[^/]", description="a URL that begins http:// or https://")


class ModelSettings(Struct, kw_only=True, frozen=True):
    url: Annotated[str, _HTTP] = field(name="PADDOCK_MODEL_URL", default="")
    name: str = field(name="PADDOCK_MODEL", default="")
    key: str = field(name="PADDOCK_MODEL_KEY", default="")
    timeout: Positive = field(name="PADDOCK_MODEL_TIMEOUT", default=300)
    context_characters: Positive = field(name="PADDOCK_MODEL_CONTEXT_CHARS", default=200_000)

    @property
    def configured(self) -> bool:
        return bool(self.url and self.name)

    def require(self) -> None:
        if not self.configured:
            raise Unavailable(
                "No model is configured. The operator sets PADDOCK_MODEL_URL and PADDOCK_MODEL, "
                "and PADDOCK_MODEL_KEY if the endpoint needs one.",
                "model_not_configured",
            )


@cache
def model_settings() -> ModelSettings:
    return from_environment(ModelSettings)
