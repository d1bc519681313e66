"""What a process shares with all its code: signal handlers, the environment and libraries' loggers.

spansweep may run inside someone else's program, so each change here lasts for one block.
"""

import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

# Each holds unless the user has set the variable. Several are read only as their library is imported.
LIBRARY_DEFAULTS = {
    # Threads that wait by spinning make a step twice as slow on a busy machine, and no faster otherwise.
    "OMP_WAIT_POLICY": "PASSIVE",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Otherwise transformers asks a hub service to convert any model that has no safetensors file.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own retries would hide a wrong setting for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    # Otherwise files come by links into the server's S3, which a laptop often cannot reach.
    "MLFLOW_ENABLE_PROXY_MULTIPART_DOWNLOAD": "false",
    "MLFLOW_ENABLE_PROXY_MULTIPART_UPLOAD": "false",
}
# Libraries, and `Device.configure`, set these for themselves. Restoring the whole environment instead would
# undo what the caller's other threads have set meanwhile.
_SET_BY_LIBRARIES = (
    "CUBLAS_WORKSPACE_CONFIG",
    "KMP_DUPLICATE_LIB_OK",
    "KMP_INIT_AT_FORK",
    "LRU_CACHE_CAPACITY",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY",
    "PYTHONBREAKPOINT",
    "RAY_CLIENT_MODE",
    "TORCHINDUCTOR_CACHE_DIR",
)
# MLflow logs each database error with its SQL and a traceback, and then raises it too.
# In a notebook, Ray asks for ipywidgets as it is imported.
_SILENCED = ("mlflow.store.db.utils", "ray", "ray.widgets")
_LOGGERS = ("alembic", "mlflow", "optuna", "transformers", *_SILENCED)


@contextmanager
def changed_environment(values: Mapping[str, str | None]) -> Iterator[None]:
    """None stands for a variable that is not set."""

    def apply(wanted: Mapping[str, str | None]) -> None:
        for name, value in wanted.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in values}
    apply(values)
    try:
        yield
    finally:
        apply(before)


_quiet_lock, _quiet_changes, _quiet_blocks = threading.Lock(), ExitStack(), 0


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """In this block libraries send no telemetry and print little. Afterwards they behave as they did.

    Blocks on several threads may overlap, so the first to begin makes the changes and the last undoes them.
    """
    global _quiet_blocks
    with _quiet_lock:
        if not _quiet_blocks:
            _quiet_changes.enter_context(_quieted())
        _quiet_blocks += 1
    try:
        yield
    finally:
        with _quiet_lock:
            _quiet_blocks -= 1
            if not _quiet_blocks:
                _quiet_changes.close()


@contextmanager
def _quieted() -> Iterator[None]:
    values: dict[str, str | None] = {name: os.environ.get(name) for name in _SET_BY_LIBRARIES}
    values |= {name: value for name, value in LIBRARY_DEFAULTS.items() if name not in os.environ}
    with ExitStack() as stack:
        stack.enter_context(changed_environment(values))
        for logger in map(logging.getLogger, _LOGGERS):
            stack.callback(logger.setLevel, logger.level)
        for name in _SILENCED:
            logging.getLogger(name).setLevel(logging.CRITICAL)
        # In a notebook, tqdm asks for ipywidgets, for bars that are never shown.
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "IProgress not found")
        transformers = sys.modules.get("transformers")
        if transformers is None or transformers.logging.is_progress_bar_enabled():
            stack.callback(_show_progress_bars)
        yield


def _show_progress_bars() -> None:
    if sys.modules.get("transformers") and "HF_HUB_DISABLE_PROGRESS_BARS" not in os.environ:
        sys.modules["transformers"].logging.enable_progress_bar()


def stop_signals() -> list[signal.Signals]:
    """A hang-up is one of them, unless the process was started to outlive its terminal, as by nohup."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def _interrupt(number: int, frame: object) -> NoReturn:
    # A second signal must not cut short the closing of runs.
    for each in stop_signals():
        if signal.getsignal(each) is _interrupt:
            signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def handling(numbers: Iterable[signal.Signals], handler: Any = _interrupt) -> Iterator[None]:
    """By default each signal unwinds the block as Ctrl-C does, so that its runs are closed.

    Python lets only the main thread set a handler, so on any other this does nothing.
    """
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            # A handler that C code installed cannot be put back.
            if signal.getsignal(number) is not None:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def hang_up_blocked() -> Iterator[None]:
    """Processes that start in this block inherit its signal mask, and so never get a hang-up."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
