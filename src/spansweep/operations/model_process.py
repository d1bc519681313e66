"""A model in a process of its own.

So models run on several cores at once, a crash takes no other work with it, and all the memory of a model
returns when it is replaced, which Python's imports and torch's allocator would not allow in one process.
"""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ..errors import InputError, RunError, first_line
from ..process import quiet_libraries
from .predict import LoadedService

# Every task takes this item.
SAMPLE = {"text": "A first call is slower than the rest.", "entities": []}


class ProcessEnded(RunError):
    """The process crashed or was killed, and takes no more calls."""


class ModelProcess:
    """The model loads in the background. One thread at a time may call it."""

    def __init__(self, folder: Path, *, threads: int, device: str | None = None) -> None:
        # A forked process would inherit the threads of the server, or of torch.
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_main, args=(theirs, folder, threads, device))
        self._process.start()
        theirs.close()
        # At exit multiprocessing waits for every process, and this one would wait for a call.
        atexit.register(self.close)
        self._is_loaded = self.entities_given = self.uses_gpu = False

    @property
    def is_ready(self) -> bool:
        return self._is_loaded and self._process.is_alive()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def wait_until_loaded(self) -> None:
        """Raises what kept the model from loading, or from answering a first text."""
        if not self._is_loaded:
            self.entities_given, self.uses_gpu = self._receive(None)
            self._is_loaded = True

    def call[Argument, Result](
        self,
        function: Callable[[LoadedService, Argument], Result],
        argument: Argument,
        seconds: float | None = None,
    ) -> Result:
        """Run `function(service, argument)` in the process, which is ended if that takes over `seconds`."""
        self.wait_until_loaded()
        # If the process has ended, the wait for its answer says so.
        with suppress(OSError):
            self._connection.send((function, argument))
        result: Result = self._receive(seconds)
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        atexit.unregister(self.close)

    def _receive(self, seconds: float | None) -> Any:
        try:
            if seconds is not None and not self._connection.poll(seconds):
                self.close()
                raise ProcessEnded(f"the model took more than {seconds:g} s, and its process was ended")
            result = self._connection.recv()
        except EOFError, OSError:
            self.close()
            raise ProcessEnded("the model's process crashed, or ran out of memory") from None
        if isinstance(result, Exception):
            raise result
        return result


def answer_each[Item, Result, Error: Exception](
    answer: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item], caught: type[Error]
) -> list[Result | Error]:
    """A result or an error for each item. A batch that fails is halved, so only what is at fault fails."""
    try:
        return list(answer(items))
    except caught as error:
        if len(items) <= 1:
            return [error] * len(items)
    half = len(items) // 2
    return answer_each(answer, items[:half], caught) + answer_each(answer, items[half:], caught)


def explained(error: Exception) -> InputError | RunError:
    """Another process cannot unpickle the classes of a model's own code, and may lack torch's."""
    if isinstance(error, InputError | RunError):
        return error
    traceback.print_exception(error)
    return RunError(f"the model failed with {type(error).__name__}: {first_line(error)}")


def _main(connection: Connection, folder: Path, threads: int, device: str | None) -> None:
    # A terminal or an init system signals the whole group, and the parent has requests to finish first.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    # Libraries read these as they are imported.
    os.environ.update(OMP_NUM_THREADS=str(threads), TOKENIZERS_PARALLELISM="false")
    # The pipe closes when the parent ends, even if that was killed.
    with quiet_libraries(), suppress(EOFError, OSError):
        gc.disable()
        try:
            service = LoadedService(folder, device)
            service([SAMPLE])
        except Exception as error:
            connection.send(explained(error))
        else:
            # The collector would otherwise walk all of torch's objects now and then, in a request's time.
            gc.freeze()
            gc.enable()
            torch = sys.modules.get("torch")
            connection.send((service.entities_given, bool(torch and torch.cuda.is_initialized())))
            while True:
                function, argument = connection.recv()
                try:
                    result = function(service, argument)
                except Exception as error:
                    result = explained(error)
                connection.send(result)
    # Tearing down torch's modules takes seconds.
    os._exit(0)
