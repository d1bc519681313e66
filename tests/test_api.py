"""The Python API, as a program and a notebook meet it."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import datasets
import nbformat
import pandas as pd
import psutil
import pytest
import ray
from nbclient import NotebookClient

import spansweep
from spansweep.cluster.embedded import embedded_ray
from spansweep.cluster.placement import Placement
from spansweep.formats.records.native import read_jsonl
from spansweep.process import quiet_libraries

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "conf" / "data" / "demo.jsonl"
TEXT = "A strike delayed cement."

# It runs in a process of its own, where spansweep is the first to import Ray and transformers.
PROGRAM = """
import json, logging, os, signal, sys
from concurrent.futures import ThreadPoolExecutor

import mlflow, pandas as pd, torch

import spansweep

def state():
    loggers = [logging.getLogger(name) for name in ("", "spansweep", "mlflow", "mine")]
    return {
        "environment": dict(os.environ),
        "mlflow": [mlflow.get_tracking_uri(), mlflow.get_registry_uri()],
        "logging": repr([(each.level, each.handlers, each.propagate, each.disabled) for each in loggers]),
        "signals": {each.name: repr(signal.getsignal(each)) for each in signal.Signals},
        "blocked": sorted(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
        "threads": torch.get_num_threads(),
        "folder": os.getcwd(),
    }

mlflow.set_tracking_uri("sqlite:///mine.db")
logging.basicConfig(filename="mine.log")
signal.signal(signal.SIGTERM, lambda *_: None)
torch.set_num_threads(3)
frame = pd.read_json(sys.argv[1], lines=True)
point = ["model=tiny", "space.eps=1e-8", "space.batch_size=16", "space.optimizer=adam", "cluster.workers=1"]
states = [state()]

result = spansweep.run(
    *point, "space.lr=[1e-3,2e-3]", "train.epochs=2", "finalists.count=2", "finalists.seeds=1",
    train=frame, store="experiments/news", progress=False,
)
answers = spansweep.load("models:/entities@champion", store="experiments/news").predict([sys.argv[2]])
states.append(state())

point += ["space.lr=2e-3", "train.epochs=1", "finalists.count=0"]
spansweep.plan(*point, train=frame)
with ThreadPoolExecutor(1) as pool:
    other = pool.submit(spansweep.sweep, *point, train=frame, store="other", progress=False).result()
states.append(state())

with open("seen.json", "w") as file:
    trials = result.trials.to_dict("records")
    seen = {"result": result.to_json(), "other": other.to_json(), "report": result.report}
    json.dump(seen | {"trials": trials, "answers": answers, "states": states}, file)
"""


@pytest.fixture(scope="module")
def program(new_project, new_store):
    """What a program saw that ran two sweeps, each with its own store."""
    folder = new_project().folder
    new_store(folder / "other")
    command = [sys.executable, "-c", PROGRAM, DEMO, TEXT]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = json.loads((folder / "seen.json").read_text())
    return seen | {"folder": folder, "printed": done.stdout + done.stderr}


def test_a_run_has_a_row_for_each_trial_and_ends_in_a_champion(program):
    result, rows = program["result"], program["trials"]
    assert sorted((row["lr"], row["outcome"]) for row in rows) == [(1e-3, "completed"), (2e-3, "completed")]
    assert [(row["run_id"], row["f1"]) for row in rows] == [
        (trial["run_id"], trial["f1"]) for trial in result["sweep"]["trials"]
    ]
    assert result["promote"]["promoted"] and Path(program["report"]).is_file()
    assert "cement" in [entity["text"] for entity in program["answers"][0]["entities"]]


def test_finalists_train_on_a_new_seed_and_decide_the_winner(program):
    swept, selected = program["result"]["sweep"], program["result"]["select"]
    reruns = {trial["params"]["lr"]: trial for trial in swept["finalists"]}
    assert [(trial["seed"], trial["outcome"]) for trial in reruns.values()] == [(1, "completed")] * 2
    assert {each["params"]["lr"]: each["mean"] for each in selected["finalists"]} == {
        lr: trial["f1"] for lr, trial in reruns.items()
    }
    assert selected["params"]["lr"] == max(reruns, key=lambda lr: reruns[lr]["f1"])


def test_without_progress_nothing_is_printed(program):
    assert program["printed"] == ""


def test_the_callers_process_is_left_as_it_was(program):
    before, *later = program["states"]
    for after in later:
        for name in before:
            assert after[name] == before[name], name
    assert {path.name for path in program["folder"].iterdir()} == {
        "experiments",
        "other",
        "mine.log",
        "seen.json",
    }


def test_a_second_sweep_on_another_thread_goes_to_its_own_store(program, project):
    assert [trial["outcome"] for trial in program["other"]["trials"]] == ["completed"]
    for name, swept in (("experiments/news", program["result"]["sweep"]), ("other", program["other"])):
        project.folder = program["folder"] / name
        assert [each["sweep_id"] for each in project.invoke("status")["sweeps"]] == [swept["sweep_id"]]


def test_calls_that_overlap_stay_quiet_until_the_last_has_ended(monkeypatch):
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
    level = logging.getLogger("ray").level
    with ExitStack() as first:
        first.enter_context(quiet_libraries())
        with quiet_libraries():
            first.close()
            assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"
    assert "HF_HUB_DISABLE_TELEMETRY" not in os.environ and logging.getLogger("ray").level == level


def test_a_worker_that_hangs_ends_with_the_embedded_ray_and_the_callers_own_child_does_not():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as own:
        with embedded_ray(Placement(workers=1, threads=1, gpus=0)):
            worker = psutil.Process(ray.get(ray.remote(lambda: os.getpid()).remote()))
            worker.suspend()
        psutil.wait_procs([worker], timeout=5)
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
        assert own.poll() is None


def test_every_form_of_the_same_data_is_one_dataset(store):
    records = [json.loads(line) for line in DEMO.read_text().splitlines()]
    forms = [DEMO, str(DEMO), pd.DataFrame(records), records, read_jsonl(DEMO)]
    forms.append(datasets.Dataset.from_list(records))
    ids = [spansweep.prepare("model=tiny", train=form).dataset_id for form in forms]
    assert ids == [ids[0]] * len(forms)
    given = spansweep.prepare("model=tiny", train=records[:90], validation=forms[2][90:97], test=records[-9:])
    assert [split["texts"] for split in given.splits.values()] == [90, 7, 9]
    assert given.dataset_id != ids[0]


def test_each_result_is_what_its_command_prints(program, finished, project, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished.folder, project.folder, dirs_exist_ok=True))
    printed, sweep_id = finished.result, finished.result["sweep"]["sweep_id"]
    assert spansweep.prepare("model=tiny", train="données (1).jsonl").to_json() == printed["prepare"]
    assert spansweep.select(sweep_id).to_json() == printed["select"]
    assert spansweep.promote(sweep_id).to_json() == project.invoke("promote", sweep_id)
    resumed = spansweep.sweep(resume=sweep_id, progress=False)
    assert resumed.to_json() == printed["sweep"]
    assert {"lr", "f1", "outcome", "run_id"} <= set(resumed.trials.columns)
    assert {stage: list(keys) for stage, keys in program["result"].items()} == {
        stage: list(keys) for stage, keys in printed.items()
    }


def test_a_checkpoint_folder_and_a_uri_answer_alike(finished):
    (checkpoint,) = (
        path for path in finished.checkpoints() if finished.result["select"]["run_id"] in str(path)
    )

    def found(answers):
        # Only a registered version's scores are calibrated.
        return [[each | {"score": None} for each in answer["entities"]] for answer in answers]

    (entities,) = found(spansweep.load(checkpoint).predict([TEXT]))
    assert entities[-1]["text"] == "cement"
    for store in (finished.folder, finished.uri):
        model = spansweep.load("models:/news@champion", store=store)
        for texts in ([TEXT], [spansweep.Document(TEXT)], pd.DataFrame({"text": [TEXT]})):
            assert found(model.predict(texts)) == [entities]
    with pytest.raises(spansweep.InputError, match="must be a string"):
        model.predict([7])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spansweep.run(), "data.train is not set"),
        (lambda: spansweep.run("train.epoch=1", train=DEMO), "did you mean train.epochs?"),
        (lambda: spansweep.run(pd.DataFrame()), "give data as train="),
        (lambda: spansweep.prepare(train=7), "train: expected a DataFrame"),
        (lambda: spansweep.prepare(train=DEMO, store=DEMO), "is a file"),
        (lambda: spansweep.sweep(train=DEMO, dataset_id="abc"), "not both"),
        (lambda: spansweep.select("abc"), "there is no store"),
        (lambda: spansweep.promote("abc", "seed=1"), "only registry and gate settings"),
        (lambda: spansweep.load("no/folder"), "neither a model's folder"),
    ],
)
def test_bad_input_raises_and_leaves_nothing(call, message, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(spansweep.InputError, match=re.escape(message)):
        call()
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")


def test_the_notebook_runs_and_its_progress_is_one_display_that_updates(store, tmp_path, monkeypatch):
    notebook, messages = nbformat.read(ROOT / "examples" / "quickstart.ipynb", as_version=4), []
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)

    class Client(NotebookClient):
        def process_message(self, message, cell, index):
            if "spansweep.run(" in cell.source:
                messages.append(message["msg_type"])
            return super().process_message(message, cell, index)

    # The kernel is the `python` on the path.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Client(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    (running,) = (cell for cell in cells if "spansweep.run(" in cell.source)
    assert [output.output_type for output in running.outputs] == ["display_data"], running.outputs
    assert messages.count("update_display_data") > 1
    assert running.outputs[0].data["text/html"].count("completed") == 4
    assert "Queensland" in cells[-1].outputs[-1].data["text/plain"]
