"""The file that MLflow runs to load a registered model.

Each version carries the spansweep source that it was verified with, and imports it under a name of its
own. MLflow's `code_paths` would run the first loaded version's code, or an installed one, for all of them.
"""

import importlib
import importlib.util
import inspect
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PyFuncModel
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class Extractor(PythonModel):
    # From a type hint, MLflow would coerce the input, and could take the wrong column of a frame.
    _skip_type_hint_validation = True

    def load_context(self, context: PythonModelContext) -> None:
        name = f"spansweep_{uuid.uuid4().hex}"
        spec: Any = importlib.util.spec_from_file_location(
            name, Path(context.artifacts["source"]) / "__init__.py"
        )
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
        self._input_error = importlib.import_module(f"{name}.errors").InputError
        self._service = importlib.import_module(f"{name}.serving.requests").Service(
            context.artifacts["checkpoint"], **(context.model_config or {})
        )

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        try:
            return self._service.predict(model_input, self._as_sent(params))
        except self._input_error as error:
            # The scoring server passes on the message of no other class, and callers cannot import ours.
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def _as_sent(self, params: Any) -> Any:
        """MLflow drops the parameters that the signature lacks, and a misspelt `precision` would pass.

        It has no hook for this, so they are read from the call of this model's `PyFuncModel.predict`.
        If MLflow changes so that there is no such call, the parameters that it kept still apply.
        """
        frame = inspect.currentframe()
        while frame and frame.f_code is not PyFuncModel.predict.__code__:
            frame = frame.f_back
        # The call may be that of another model, which has unwrapped this one.
        with suppress(MlflowException):
            if frame and frame.f_locals["self"].unwrap_python_model() is self:
                return frame.f_locals.get("params", params)
        return params


set_model(Extractor())
