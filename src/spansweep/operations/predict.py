"""A model, however the user names it: by a folder, a URI or a registered name."""

import importlib
import importlib.util
import inspect
import sys
import uuid
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..serving.parameters import asked_precision
from ..tracking import model_folder
from ..tracking.location import Location

if TYPE_CHECKING:
    from ..tracking.store import Store

Answer = dict[str, Any]
Params = Mapping[str, Any] | None

_FOLDER_MARKS = (model_folder.MANIFEST, "spansweep.json", "config.json")


@dataclass(frozen=True, kw_only=True)
class ModelVersion:
    """`source` is the address of its files. A folder has no `number`, and needs no store."""

    name: str
    number: int | None
    source: str
    store: Store | None = field(default=None, compare=False)

    @property
    def uri(self) -> str:
        """Names this version wherever the aliases point."""
        return self.source if self.number is None else f"models:/{self.name}/{self.number}"

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """Its files on this machine, for the length of the block."""
        if self.store is None:
            yield Path(self.source)
            return
        with self.store.reading(self.source) as folder:
            yield folder


class ModelName:
    """What the user wrote. An alias may stand for another version at each call of `resolve`."""

    def __init__(self, location: Location, model: str) -> None:
        self._location, self.model = location, model
        self._store: Store | None = None
        path = Path(model).expanduser()
        self.folder = path.absolute() if any((path / name).is_file() for name in _FOLDER_MARKS) else None

    def resolve(self) -> ModelVersion:
        if self.folder:
            return ModelVersion(name=self.folder.resolve().name, number=None, source=str(self.folder))
        # A folder needs no MLflow, which takes a second to import.
        from ..tracking.registry import find_model, find_version

        found = (
            find_version(self._store, self.model) if self._store else find_model(self._location, self.model)
        )
        assert not isinstance(found, Path)
        model, number = found
        self._store = model.store
        source = model.version(number).source
        return ModelVersion(name=model.name, number=number, source=source, store=model.store)


class LoadedService:
    """Answers requests as a registered model does. A packaged model runs the code that it carries."""

    def __init__(self, folder: Path, device: str | None = None) -> None:
        # A worker imports NumPy only once it has set its number of threads.
        from ..tasks.checkpoint import is_compact, member_folders, read_task

        self._input_error: type[Exception] = InputError
        with self._own_errors():
            if (folder / model_folder.MANIFEST).exists() or not folder.is_dir():
                packaged = model_folder.ModelFolder.read(folder)
                package, checkpoint = _import_source(packaged.source), packaged.checkpoint
                config, self.entities_given = packaged.config, packaged.entities_given
            else:
                package, checkpoint, config = "spansweep", folder, {"device": "auto"}
                self.entities_given = read_task(member_folders(folder)[0]).measure.entities_given
            # A compact model runs where there is no transformers to silence.
            if not is_compact(checkpoint):
                from ..encoders.loading import silence_transformers

                silence_transformers()
            if device and "device" in config:
                config = config | {"device": device}
            self._input_error = importlib.import_module(f"{package}.errors").InputError
            service = importlib.import_module(f"{package}.serving.requests").Service
            self._predict = service(str(checkpoint), **config).predict
        self._takes_params = "params" in inspect.signature(self._predict).parameters

    def __call__(self, request: Any, params: Params = None) -> list[Answer]:
        if not self._takes_params and asked_precision(params) is not None:
            raise InputError(
                "this version was registered without calibration, so it cannot promise a precision; "
                "train and promote a new one"
            )
        with self._own_errors():
            return list(self._predict(request, params) if self._takes_params else self._predict(request))

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except self._input_error as error:
            raise InputError(str(error)) from None
        except ModuleNotFoundError as error:
            raise InputError(
                f"this model needs the package {error.name}, which is not installed; "
                "its requirements.txt lists all that it needs"
            ) from error


def load_service(location: Location, model: str, device: str | None) -> LoadedService:
    """The callable `(texts, params=None)` that answers as a registered model does."""
    with ExitStack() as stack:
        service = LoadedService(stack.enter_context(ModelName(location, model).resolve().folder()), device)
        # The model imports the code that it carries as it needs it, so a download must last as long.
        weakref.finalize(service, stack.pop_all().close)
    return service


def _import_source(source: Path) -> str:
    """As serving/pyfunc.py does under MLflow. That file runs alone, and so cannot share this."""
    name = f"spansweep_{uuid.uuid4().hex}"
    spec: Any = importlib.util.spec_from_file_location(name, source / "__init__.py")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return name
