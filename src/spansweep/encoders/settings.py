"""The `model` group."""

from dataclasses import dataclass

from ..setting import setting

# In place of a name, this leaves the encoder to `search=auto`.
AUTO = "auto"


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    name: str = setting(
        ..., "A Hugging Face encoder by name or folder, or a trained model such as `models:/NAME@champion`."
    )
    revision: str | None = setting(None, "A branch, tag or commit. A sweep records the commit that it used.")
