"""The folder of a packaged model, read without MLflow, which takes a second and 150 MB in each process."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from ..errors import InputError, check_format

MANIFEST = "MLmodel"
# The newest format whose `Service` this release knows how to call.
_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class ModelFolder:
    source: Path
    checkpoint: Path
    entities_given: bool
    # The arguments that its `Service` takes beside the checkpoint, with their defaults.
    config: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            manifest = yaml.safe_load((folder / MANIFEST).read_bytes())
            flavor, metadata = manifest["flavors"]["python_function"], manifest["metadata"]
            check_format(str(folder), metadata["spansweep_format"], _FORMAT)
            return cls(
                source=folder / flavor["artifacts"]["source"]["path"],
                checkpoint=folder / flavor["artifacts"]["checkpoint"]["path"],
                entities_given=bool(metadata.get("entities_given")),
                config=flavor.get("config") or {},
            )
        except OSError as error:
            raise InputError(f"cannot load the model in {folder}: {error.strerror}") from error
        except (KeyError, TypeError, yaml.YAMLError) as error:
            raise InputError(f"{folder} holds no model that spansweep registered") from error
