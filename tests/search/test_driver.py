"""Real Ray, MLflow and training, with faults put into the task's loss."""

import ipaddress
import os
import signal
from dataclasses import replace

import psutil
import pytest
import ray
import torch

import spansweep
from benchmarks import synthetic
from spansweep.cluster.embedded import embedded_ray
from spansweep.cluster.hardware import HardwareProbe
from spansweep.cluster.nodes import Nodes
from spansweep.cluster.payload import payloads
from spansweep.cluster.placement import Placement
from spansweep.cluster.settings import ClusterSettings
from spansweep.cluster.tune import run_trials
from spansweep.config.composing import Composer
from spansweep.errors import InputError
from spansweep.search.scheduler import Scheduler
from spansweep.tasks.entities.task import Entities
from spansweep.tracking.sweeps import SweepRun
from spansweep.tracking.trials import TrialLog
from spansweep.training.config import TrialConfig

# Ray's GPUs are logical, so it hands out shares of one on a machine that has none.
SHARED_GPU = Placement(workers=2, threads=1, gpus=1)


@pytest.fixture(scope="module")
def scratch():
    with embedded_ray(SHARED_GPU) as folder:
        yield folder


@pytest.fixture
def sweep(scratch, store, encoder_folder):
    def run(*overrides, fault=lambda rows: None, placement=SHARED_GPU, device="cpu", finalists=0):
        class Faulty(Entities):
            def loss(self, logits, *rest):
                if logits.requires_grad:
                    fault(len(logits))
                return super().loss(logits, *rest)

        config = Composer().load(
            ["model.name=small", "space.eps=1e-8", "space.optimizer=adamw", "train.epochs=2", *overrides]
        )
        workload = synthetic.workload(encoder_folder(), device=device, train=32, validation=16)
        parent = SweepRun.create(store, experiment="tests", name="sweep", dataset_id="none", facts={})
        scheduler = Scheduler(
            method=config.search.new_method(config.space, 0, []),
            log=TrialLog(store.client, parent.experiment_id, parent.id, user="tester"),
            earlier=[],
            seed=0,
            finalists=lambda records: [(record.point, 1) for record in records[:finalists]],
            keep=config.checkpoints.keep,
        )
        faulty = replace(workload, task=Faulty(types=workload.task.types))
        sent = payloads(lambda _: faulty, with_encoders=False)
        run_trials(scheduler, sent, placement=placement, scratch=scratch, on_progress=lambda _: None)
        scheduler.close()
        return scheduler, parent.trials()

    return run


def test_ray_listens_on_loopback_only_and_starts_no_api_server(scratch):
    processes = psutil.Process().children(recursive=True)
    commands = " ".join(part for process in processes for part in process.cmdline())
    assert "gcs_server" in commands
    # dashboard.py is the one process that loads the module which asks for cloud metadata.
    assert "dashboard/dashboard.py" not in commands
    sockets = [each for process in [psutil.Process(), *processes] for each in process.net_connections()]
    assert any(each.status == "LISTEN" for each in sockets)
    for each in sockets:
        for end in filter(None, (each.laddr, each.raddr)):
            assert ipaddress.ip_address(end.ip.removeprefix("::ffff:")).is_loopback, each


def test_the_api_uses_the_ray_that_its_caller_started_and_leaves_it_running(scratch, store, project):
    kept, before = ray.put("the caller's"), set(ray._private.state.actors())
    point = ["space.lr=2e-3", "space.eps=1e-8", "space.batch_size=16", "space.optimizer=adam"]
    result = spansweep.sweep("experiment=demo", *point, "train.epochs=1", "train.device=cpu", progress=False)
    assert list(result.trials["outcome"]) == ["completed"] and len(project.checkpoints()) == 1
    assert ray.get(kept) == "the caller's"
    # The trial's worker was an actor of this Ray.
    assert set(ray._private.state.actors()) > before


def test_a_trial_that_runs_out_of_memory_is_retried_with_the_gpu_to_itself_as_a_lone_finalist_is(
    sweep, tmp_path
):
    def fault(rows):
        resources = ray.get_runtime_context().get_assigned_resources()
        share = max(amount for name, amount in resources.items() if name.startswith("GPU"))
        if torch.initial_seed() == 1:
            (tmp_path / f"finalist-{share:g}").touch()
        if rows > 1300 * share**2 or rows > 600:
            raise torch.OutOfMemoryError("CUDA out of memory")

    _, trials = sweep("space.lr=1e-3", "space.batch_size=[2,16,32]", fault=fault, finalists=1)
    assert trials.pop().phase == "finalist"
    assert [path.name for path in tmp_path.glob("finalist-*")] == ["finalist-1"]
    assert {trial.point.batch_size: (trial.outcome, trial.error) for trial in trials} == {
        2: ("completed", None),
        16: ("completed", None),
        32: ("failed", "OutOfMemoryError: CUDA out of memory"),
    }
    assert len(trials) == 3


def test_a_killed_workers_trial_runs_again(sweep, tmp_path):
    def fault(rows):
        if rows > 600 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    _, trials = sweep("space.lr=1e-3", "space.batch_size=[32,4]", fault=fault)
    assert (tmp_path / "killed").exists()
    assert [trial.outcome for trial in trials] == ["completed"] * 2


def test_a_worker_is_replaced_after_a_fatal_cuda_error_and_its_trial_runs_again(sweep, tmp_path):
    broken = tmp_path / "broken"

    def fault(rows):
        """As with CUDA, the process that met the error meets it in every later call."""
        if not broken.exists():
            broken.write_text(str(os.getpid()))
        if broken.read_text() == str(os.getpid()):
            raise RuntimeError("CUDA error: device-side assert triggered")

    alone = SHARED_GPU.alone
    scheduler, trials = sweep(
        "space.lr=[1e-3,2e-3,3e-3]", "space.batch_size=32", fault=fault, placement=alone
    )
    assert ([trial.outcome for trial in trials], scheduler.stop_reason) == (["completed"] * 3, None)
    assert not psutil.pid_exists(int(broken.read_text()))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that Ray counts and torch cannot use")
def test_a_worker_that_cannot_use_its_gpu_stops_the_sweep_and_does_not_train_on_the_cpu(sweep):
    scheduler, trials = sweep("space.lr=[1e-3,2e-3]", device="auto", placement=SHARED_GPU.alone)
    assert "a GPU was asked for, but torch cannot run a kernel" in scheduler.stop_reason
    assert [trial.outcome for trial in trials] == ["failed"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that Ray counts and torch cannot use")
def test_a_node_that_cannot_use_its_gpu_is_refused_before_any_trial(scratch, encoder_folder):
    workload = synthetic.workload(encoder_folder(), device="auto", train=32, validation=16)
    nodes = Nodes(ClusterSettings(gpus=4), scratch)
    with pytest.raises(InputError, match=r"cannot run a kernel.*cluster\.gpus=0"):
        nodes.measure(HardwareProbe.here, lambda _: workload, [TrialConfig(model="small")])


def test_a_trial_that_rays_memory_monitor_kills_runs_again(sweep, tmp_path, monkeypatch):
    def fault(rows):
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def get(*arguments, real=ray.get, **options):
        """Filling the machine's memory is no way to test, so a death is given the monitor's error."""
        try:
            return real(*arguments, **options)
        except ray.exceptions.RayActorError:
            deaths.append(1)
            raise ray.exceptions.OutOfMemoryError("killed due to the node running low on memory") from None

    deaths = []
    monkeypatch.setattr(ray, "get", get)
    _, trials = sweep("space.lr=1e-3", "space.batch_size=32", fault=fault)
    assert deaths
    assert [trial.outcome for trial in trials] == ["completed"]


def test_the_sweep_stops_early_when_all_fail_alike(sweep):
    def fault(rows):
        raise ValueError(f"bad shape {rows}")

    scheduler, trials = sweep(fault=fault)
    assert "ValueError: bad shape" in scheduler.stop_reason
    assert 3 <= len(trials) <= 5
    assert {trial.outcome for trial in trials} == {"failed"}


def test_workers_are_reused_with_flat_memory_and_only_the_best_checkpoints_stay(sweep, tmp_path, scratch):
    def note_memory(rows):
        with (tmp_path / f"worker-{os.getpid()}").open("a") as file:
            print(psutil.Process().memory_info().rss, file=file)

    rates = ",".join(f"{i}e-3" for i in range(1, 61))
    _, trials = sweep(f"space.lr=[{rates}]", "space.batch_size=16", "checkpoints.keep=2", fault=note_memory)
    readings = [list(map(int, path.read_text().split())) for path in tmp_path.glob("worker-*")]
    assert len(readings) == 2
    assert all(each[-1] - each[len(each) // 3] < 20e6 for each in readings)
    kept = {path.parents[1].name for path in tmp_path.glob(".spansweep/artifacts/*/artifacts/checkpoint")}
    assert kept == {trial.run_id for trial in trials if trial.has_checkpoint}
    assert sorted(trial.f1 for trial in trials if trial.has_checkpoint) == sorted(t.f1 for t in trials)[-2:]
    assert not list(scratch.rglob("*.safetensors"))
