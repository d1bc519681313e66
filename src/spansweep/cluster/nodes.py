"""The Ray that a sweep's driver runs in: that of its Ray job, or one that a Python caller has joined."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from ..errors import InputError, RunError, first_line
from ..training.config import TrialConfig
from ..training.device import UnusableGpu
from ..training.workload import Workloads
from .hardware import HardwareProbe
from .payload import WorkerPayload, payloads
from .placement import Placement, spread
from .ray_internals import init_ray
from .settings import WORKER_ENVIRONMENT, ClusterSettings

_log = logging.getLogger(__name__)


class Nodes:
    def __init__(self, settings: ClusterSettings, scratch: Path) -> None:
        self.scratch, self._settings = scratch, settings

    def measure[Found](
        self,
        function: Callable[[Workloads, Sequence[TrialConfig]], Found],
        workloads: Workloads,
        points: Sequence[TrialConfig],
    ) -> Found:
        """Run the function on a node that will train, since the head may have no GPU."""
        is_first = not hasattr(self, "payloads")
        if is_first:
            self.payloads = payloads(workloads, with_encoders=True)
        self._gpus = self._settings.gpus or int(ray.cluster_resources().get("GPU", 0))
        device = workloads(points[0]).settings.device
        if device != "auto":
            self._gpus = max(1, self._gpus) if device == "cuda" else 0
        needs = "a GPU" if self._gpus else "a CPU"
        if is_first:
            _log.info("Waiting for a node with %s free.", needs)
        task = ray.remote(num_cpus=1, num_gpus=min(1, self._gpus))(_measure).remote(
            function, {each: self.payloads(each) for each in points}
        )
        try:
            found: Found = ray.get(task, timeout=60 * self._settings.wait_minutes)
        except GetTimeoutError:
            raise RunError(
                f"no node had {needs} free within cluster.wait_minutes={self._settings.wait_minutes:g}"
                + ("; to train on CPUs, set cluster.gpus=0" if self._gpus else "")
            ) from None
        except RayError as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            if isinstance(cause, UnusableGpu):
                raise UnusableGpu(f"{cause}. To train on the nodes' CPUs, set cluster.gpus=0") from None
            if isinstance(cause, InputError):
                raise cause from None
            raise RunError(f"a node could not load the model: {first_line(cause)}") from error
        return found

    def place(self, probe: HardwareProbe, trials: int) -> Placement:
        return spread(
            trials=trials,
            trial_bytes=probe.trial_bytes,
            limit=self._settings.workers,
            cores=int(ray.cluster_resources().get("CPU", 1)),
            gpus=self._gpus,
            gpu_memory=probe.gpu_memory,
            trials_per_gpu=self._settings.trials_per_gpu,
        )


@contextmanager
def joined_cluster(settings: ClusterSettings) -> Iterator[Nodes]:
    """A Ray that this process has joined already stays as it is."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            init_ray(address="auto", runtime_env={"env_vars": WORKER_ENVIRONMENT})
            stack.callback(ray.shutdown)
        yield Nodes(settings, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sweep-"))))


def joined_nodes() -> int:
    """How many machines the Ray has that this process has joined, or 0 if it has joined none."""
    return (
        len({node["NodeManagerHostname"] for node in ray.nodes() if node["Alive"]})
        if ray.is_initialized()
        else 0
    )


def _measure(function: Callable[..., Any], sent: Mapping[TrialConfig, WorkerPayload]) -> Any:
    return function(lambda config: sent[config].open(), list(sent))
