"""Choosing a device where no GPU works. An old card is played by making torch's CUDA start-up fail."""

import pytest
import torch
from typer.testing import CliRunner

from spansweep.cli.main import app
from spansweep.config.composing import Composer
from spansweep.encoders.device import choose_device
from spansweep.errors import InputError
from spansweep.training.config import TrainSettings
from spansweep.training.device import Device

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no working GPU")


@pytest.fixture
def old_card(monkeypatch):
    def fail():
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "_lazy_init", fail)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_100", "sm_75", "sm_90a", "compute_120"])
    monkeypatch.setattr(torch.version, "cuda", "13.0")


@pytest.fixture
def plan(encoder_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    point = ["space.lr=1e-3", "space.eps=1e-8", "space.batch_size=64", "space.optimizer=adam"]
    command = ["plan", "data=demo", f"model.name={encoder_folder()}", *point]
    return lambda *overrides: CliRunner().invoke(app, [*command, *overrides], catch_exceptions=False)


@pytest.mark.parametrize(
    ("cuda", "architectures", "needs"),
    [
        ("13.0", ["sm_100", "sm_75"], r"driver 580 or newer and a card of compute capability 7.5 \(Turing\)"),
        ("12.6", ["sm_50", "sm_90"], r"driver 525 or newer and a card of compute capability 5.0 \(Maxwell\)"),
        (None, [], "built without CUDA"),
    ],
)
def test_a_gpu_that_runs_no_kernel_is_refused_with_what_this_torch_needs(
    old_card, monkeypatch, cuda, architectures, needs
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: architectures)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    with pytest.raises(InputError, match=f"no kernel image.*{needs}"):
        Device.choose(TrainSettings(device="cuda"))


def test_a_laptop_with_an_old_card_trains_on_its_cpu_and_says_why(old_card, plan):
    result = plan()
    assert "at a time on the CPU." in " ".join(result.stdout.split())
    assert "no kernel image" in result.stderr and "driver 580" in result.stderr


def test_a_machine_with_no_card_has_nothing_to_explain():
    assert Device.choose(TrainSettings()).gpu_problem is None


def test_a_machine_that_is_asked_for_gpus_must_have_one_unless_it_only_plans_for_a_cluster(plan):
    with pytest.raises(InputError, match=r"cluster.gpus=2, but torch cannot run a kernel.*cluster.gpus=0"):
        plan("cluster.gpus=2")
    assert plan("cluster.gpus=2", "cluster.address=http://127.0.0.1:1").exit_code == 0


def test_a_predictor_leaves_alone_a_gpu_that_it_was_told_to_or_that_runs_no_kernel(old_card, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device("auto").type == "cpu"
    monkeypatch.setattr("spansweep.encoders.device.gpu_problem", lambda: None)
    for overrides, expected in [([], "cuda"), (["train.device=cpu"], "cpu"), (["cluster.gpus=0"], "cpu")]:
        assert choose_device(Composer().load(overrides).inference_device).type == expected
