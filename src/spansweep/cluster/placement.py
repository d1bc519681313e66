"""How many trials run at once, and what each asks Ray for."""

import math
from dataclasses import dataclass, replace

import psutil

from .ray_internals import get_num_cpus, get_system_memory

# A worker's interpreter, torch and transformers.
_WORKER_BYTES = 600_000_000
# Enough to fill the gaps while others validate, save or wait for the driver.
_MOST_TRIALS_A_GPU = 3
# Past this, a batch this small gains nothing.
MOST_THREADS = 8


@dataclass(frozen=True, kw_only=True)
class Placement:
    workers: int
    threads: int
    gpus: int = 0
    # Asked of each node of a CPU cluster, which then takes no more trials than fit.
    memory: int = 0
    # The cores of one machine that trials on its CPU divide among them.
    cores: int = 0

    def for_trials(self, trials: int) -> Placement:
        """For a phase of this many trials. A few get more each, so that no GPU or core idles beside them."""
        workers = min(self.workers, trials)
        if self.gpus < trials < self.gpus * self._trials_per_gpu:
            # Ray fills one GPU before it takes the next, so 9 thirds would use only 3 of 4.
            workers = min(workers, trials - trials % self.gpus)
        threads = max(self.threads, min(MOST_THREADS, self.cores // workers))
        return replace(self, workers=workers, threads=threads)

    @property
    def alone(self) -> Placement:
        """Each trial with a GPU, or else the machine's memory, to itself."""
        return self.for_trials(self.gpus or 1)

    @property
    def trial_resources(self) -> dict[str, float]:
        # Ray counts in ten-thousandths, and a share that rounded up would not fit.
        share = math.floor(10_000 / self._trials_per_gpu) / 10_000 if self.gpus else 0
        return {"cpu": self.threads, "gpu": share} | ({"memory": self.memory} if self.memory else {})

    @property
    def _trials_per_gpu(self) -> int:
        return math.ceil(self.workers / self.gpus) if self.gpus else 0


def usable_cores() -> int:
    """Within this process's affinity and its container's quota."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    return max(1, min(allowed, int(get_num_cpus(override_docker_cpu_warning=True))))


def usable_memory() -> int:
    return int(min(psutil.virtual_memory().available, get_system_memory()))


def place(
    *,
    trials: int,
    trial_bytes: int,
    limit: int | None,
    cores: int,
    memory: int,
    gpus: int = 0,
    gpu_memory: int = 0,
    trials_per_gpu: int | None = None,
) -> Placement:
    """One single-thread trial a core beats one trial on all of them, so threads only take up the slack."""
    if gpus:
        sharing = trials_per_gpu or _trials_that_fit(gpu_memory, trial_bytes)
        workers = min(limit or cores, cores, gpus * sharing)
        return Placement(workers=workers, threads=1, gpus=gpus).for_trials(trials)
    fit = int(0.8 * memory // (trial_bytes + _WORKER_BYTES))
    workers = max(1, min(trials, limit or cores, cores, fit))
    # A limit that binds is a wish to leave the other cores free.
    return Placement(workers=workers, threads=1, cores=limit if workers == limit else cores).for_trials(
        trials
    )


def spread(
    *,
    trials: int,
    trial_bytes: int,
    limit: int | None,
    cores: int,
    gpus: int,
    gpu_memory: int,
    trials_per_gpu: int | None,
) -> Placement:
    """Trials over a cluster. It may ask for more than is there, which is how an autoscaler learns to grow."""
    if gpus:
        most = gpus * (trials_per_gpu or _trials_that_fit(gpu_memory, trial_bytes))
        return Placement(workers=min(limit or most, most), threads=1, gpus=gpus).for_trials(trials)
    return Placement(workers=min(trials, limit or cores), threads=1, memory=trial_bytes + _WORKER_BYTES)


def _trials_that_fit(gpu_memory: int, trial_bytes: int) -> int:
    return max(1, min(_MOST_TRIALS_A_GPU, int(0.85 * gpu_memory // trial_bytes)))
