"""The pipeline on this machine: kfp's local runner gives each step a process."""

import io
import json
import logging
import re
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import psutil
from kfp import local

from ..components.settings import pack
from ..components.step import FAILED
from ..config.schema import Config
from ..errors import InputError, RunError
from ..process import handling, stop_signals
from .search import Results, search

_STARTING = re.compile(r'\[KFP Executor .*: Loading KFP component "(\w+)"')


def run_pipeline(
    config: Config, on_step: Callable[[str], None], on_result: Callable[[str, dict[str, Any]], object]
) -> dict[str, Any]:
    """Each stage's result, as `spansweep run` gives it.

    `on_step` gets a stage's name at each attempt, and `on_result` its result as soon as it is there.
    """
    results: dict[str, Any] = {}
    stdout = sys.stdout

    def collect(stage: str) -> None:
        [output] = search.pipeline_spec.root.dag.outputs.artifacts[stage].artifact_selectors
        [file] = Path(root).glob(f"*/{output.producer_subtask}/{output.output_artifact_key}")
        # The last step leaves an empty result if it had nothing to do.
        if result := json.loads(file.read_text()):
            results[stage] = result
            on_result(stage, result)

    def begin(stage: str) -> None:
        # Only the start of a step shows that the one before it succeeded.
        with redirect_stdout(stdout):
            for earlier in Results._fields[len(results) : Results._fields.index(stage)]:
                collect(earlier)
            on_step(stage)

    log = _StepLog(begin)
    with ExitStack() as stack:
        root = stack.enter_context(tempfile.TemporaryDirectory(prefix="pipeline-"))
        # kfp warns that images and resources mean nothing here, and logs every artifact.
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        logging.disable(logging.INFO)
        stack.callback(logging.disable, logging.NOTSET)
        stack.enter_context(redirect_stdout(log))
        stack.enter_context(handling(stop_signals(), log.interrupt))
        local.init(
            local.SubprocessRunner(use_venv=False), pipeline_root=root, workspace_root=f"{root}/workspace"
        )
        try:
            search(image="spansweep", settings=pack(config))
        except RuntimeError as error:
            raise RunError(f"a step failed on every attempt, last with: {log.last_line}") from error
        with redirect_stdout(stdout):
            collect(Results._fields[-1])
    return results


class _StepLog(io.StringIO):
    """Passes the steps' output to standard error, and ends the run where a retry would not help."""

    last_line = "no output"
    _in_preamble = _interrupted = False

    def __init__(self, on_step: Callable[[str], None]) -> None:
        super().__init__()
        self._on_step = on_step

    def write(self, text: str) -> int:
        line = text.rstrip()
        if starting := _STARTING.match(line):
            self._on_step(starting[1])
        if line.startswith(FAILED):
            code, _, message = line.removeprefix(FAILED).partition(": ")
            raise InputError(message) if code == "2" else RunError(message)
        if self._in_preamble or line.startswith("[KFP Executor"):
            # The executor begins by printing its input as indented JSON.
            self._in_preamble = line != "}" if self._in_preamble else line.endswith("Got executor_input:")
        elif line.strip("-"):
            self.last_line = line
            sys.stderr.write(f"{line}\n")
        # kfp prints a rule of dashes when a step has ended.
        elif line and self._interrupted:
            raise KeyboardInterrupt
        return len(text)

    def interrupt(self, *_: object) -> None:
        """Pass the signal to the step, which kfp runs under a shell, and go on reading until it ends."""
        self._interrupted = True
        if not (shells := psutil.Process().children()):
            raise KeyboardInterrupt
        with suppress(psutil.NoSuchProcess):
            for step in shells[-1].children():
                step.terminate()
