"""The example package's task and search method, installed beside spansweep as anyone's would be."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "plugin"
TEXT = "Floods in Queensland have delayed steel deliveries from China."
DEPLOY_JOB = """
import json, sys
sys.modules["spansweep"] = sys.modules["spansweep_example"] = None
import mlflow
print(json.dumps(mlflow.pyfunc.load_model("models:/demo@champion").predict([sys.argv[1]])[0]))
"""
# The other ways in which a package may import spansweep and itself.
IMPORTS = """
import spansweep.errors, json as _json
import spansweep_example.io_tags as _own
from spansweep import Entity
from spansweep_example import io_tags
assert spansweep.errors.InputError and _own is io_tags and Entity.__module__ == Document.__module__

# A task may decode to lists, and to NumPy's numbers.
import numpy as np
_to_entities = to_entities
def to_entities(*arguments):
    found = _to_entities(*arguments)
    return [[Entity(*np.int64([e.start, e.end]), e.type, np.float32(e.score)) for e in own] for own in found]
"""


def test_a_task_and_a_method_from_another_package_end_in_a_champion_that_needs_neither(
    project, store, tmp_path
):
    source, site = shutil.copytree(EXAMPLE, tmp_path / "example"), tmp_path / "site"
    with (source / "src/spansweep_example/io_tags/task.py").open("a") as file:
        file.write(IMPORTS)
    install = ["install", "-q", "--no-deps", "--no-index", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    installed = {"env": {"PYTHONPATH": f"{site}:{Path(__file__).parents[1] / 'src'}"}}
    assert "task=io is unknown" in project.run("plan", "task=io").stderr
    (row,) = project.json("settings", "threshold", **installed)["settings"]
    assert (row["key"], row["tasks"]) == ("train.threshold", ["io"])

    space = ["space.lr=2e-3", "space.batch_size=16", "train.threshold=0.3..0.6", "train.max_length=32..64"]
    search = ["task=io", "search=random", "search.trials=2", "train.epochs=2", "cluster.workers=1"]
    result = project.json("run", "experiment=demo", *search, *space, **installed)
    points = [trial["params"] for trial in result["sweep"]["trials"]]
    assert len({each["threshold"] for each in points}) == len({each["max_length"] for each in points}) == 2
    assert result["promote"]["promoted"] and result["select"]["test"]["f1"] > 0.3

    job = [sys.executable, "-c", DEPLOY_JOB, TEXT]
    answer = subprocess.run(
        job, env=os.environ | {"MLFLOW_TRACKING_URI": project.uri}, cwd="/", capture_output=True
    )
    assert answer.returncode == 0, answer.stderr
    assert "Queensland" in [entity["text"] for entity in json.loads(answer.stdout)["entities"]]

    copy = project.json("compress", "demo", "compress.max_loss=0.05", **installed)
    assert copy["accepted"] and copy["f1"] > 0.3
    bare = DEPLOY_JOB.replace("demo@", "demo-compact@").replace("= None", '= sys.modules["torch"] = None')
    answer = subprocess.run(
        [sys.executable, "-c", bare, TEXT],
        env=os.environ | {"MLFLOW_TRACKING_URI": project.uri},
        cwd="/",
        capture_output=True,
    )
    assert answer.returncode == 0, answer.stderr
    assert "Queensland" in [entity["text"] for entity in json.loads(answer.stdout)["entities"]]
