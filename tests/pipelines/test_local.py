"""`pipeline run`, with real steps."""

import json
import time

import psutil

SMALL = ["experiment=demo", "space.eps=[1e-8]", "space.batch_size=[16]", "space.optimizer=[adamw]"]


def until_sweep_starts(process):
    for line in process.stderr:
        if line.startswith("Sweep "):
            return line.split()[1].rstrip(":")
    raise AssertionError("the sweep step never started")


def running_step(process):
    [shell] = psutil.Process(process.pid).children()
    [step] = shell.children()
    return step


def test_a_killed_sweep_step_resumes_its_sweep_and_the_run_ends_in_a_champion(project, store):
    compress = ["compress.enabled=true", "compress.max_loss=0.05"]
    process = project.start("pipeline", "run", *SMALL, "space.lr=[2e-3]", *compress, "--json")
    sweep_id = until_sweep_starts(process)
    running_step(process).kill()
    out, err = process.communicate()

    assert process.returncode == 0, err
    assert err.index("Step 3 of ") < err.index("Winner: ") < err.index("Step 4 of ") < err.index("Promoted: ")
    result = json.loads(out)
    assert list(result) == ["prepare", "sweep", "select", "promote", "compress"]
    assert result["compress"]["uri"] == "models:/demo-compact/1"
    assert result["sweep"]["sweep_id"] == sweep_id
    [trial] = project.children(sweep_id)
    champion = project.client.get_model_version_by_alias("demo", "champion")
    assert champion.run_id == trial.info.run_id == result["select"]["run_id"]
    assert result["promote"]["promoted"] and result["select"]["test"]["f1"] > 0.3
    assert "report/report.html" in [each.path for each in project.client.list_artifacts(sweep_id, "report")]
    assert [path.name for path in project.folder.iterdir()] == [".spansweep"]


def test_stopping_the_run_stops_its_step_and_closes_the_sweep(project, store):
    process = project.start("pipeline", "run", *SMALL, "space.lr=[2e-3]", "train.epochs=30")
    sweep_id = until_sweep_starts(process)
    while not project.children(sweep_id):
        assert process.poll() is None
        time.sleep(0.5)
    step = running_step(process)
    process.terminate()
    _, err = process.communicate()
    assert (process.returncode, err.splitlines()[-1]) == (1, "spansweep: interrupted")
    assert not step.is_running()
    runs = [project.client.get_run(sweep_id), *project.children(sweep_id)]
    assert {run.info.status for run in runs} == {"KILLED"}


def test_a_bad_file_gets_one_message_and_no_retry(project):
    (project.folder / "python3.conll").write_bytes(b"Acme B-ORG\n\0")
    result = project.run("pipeline", "run", "data.train=python3.conll", "model=tiny", "--json")
    assert (result.returncode, result.stdout) == (2, "")
    [step, message] = result.stderr.splitlines()
    assert step.startswith("Step 1 of ") and "prepare" in step
    assert message.startswith("spansweep: python3.conll:2: ")
