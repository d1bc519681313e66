import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from spansweep.components import links
from spansweep.components.settings import pack, unpack
from spansweep.config.composing import Composer
from spansweep.errors import InputError

STAGES = ["prepare", "sweep", "select", "promote", "compress"]


@pytest.fixture(scope="module")
def compiled(new_project):
    project = new_project()
    secrets = dict.fromkeys(
        ("MLFLOW_TRACKING_PASSWORD", "RAY_AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY"), "hunter2"
    )
    path = project.folder / "my pipeline.yaml"
    assert project.json("pipeline", "compile", path.name, env=secrets) == {"path": str(path)}
    assert "hunter2" not in path.read_text()
    return list(yaml.safe_load_all(path.read_text()))


def test_the_stages_are_chained_by_typed_artifacts(compiled):
    spec, _ = compiled
    tasks = spec["root"]["dag"]["tasks"]
    assert [tasks[name].get("dependentTasks") for name in STAGES] == [None, *([name] for name in STAGES[:-1])]
    outputs = spec["root"]["outputDefinitions"]["artifacts"]
    types = [outputs[name]["artifactType"]["schemaTitle"] for name in STAGES]
    assert types == ["system.Dataset", "system.Artifact", *["system.Model"] * 3]


@pytest.mark.parametrize("stage", STAGES)
def test_a_step_is_retried_and_sized_but_never_cached(compiled, stage):
    spec, _ = compiled
    task = spec["root"]["dag"]["tasks"][stage]
    container = spec["deploymentSpec"]["executors"][f"exec-{stage}"]["container"]
    assert not task["cachingOptions"].get("enableCache")
    assert task["retryPolicy"]["maxRetryCount"] >= 2
    # Argo kills a retry this long after the first attempt began.
    assert int(task["retryPolicy"]["backoffMaxDuration"].removesuffix("s")) > 30 * 24 * 3600
    assert {"resourceCpuRequest", "resourceMemoryLimit"} <= container["resources"].keys()
    assert container["image"] == "{{$.inputs.parameters['pipelinechannel--image']}}"
    assert "pip install" not in json.dumps(container)


def test_only_the_sweep_step_gets_rays_token(compiled):
    pods = compiled[1]["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    given = {
        stage: {
            key["envVar"] for secret in pods[f"exec-{stage}"]["secretAsEnv"] for key in secret["keyToEnv"]
        }
        for stage in STAGES
    }
    assert [stage for stage in STAGES if "RAY_AUTH_TOKEN" in given[stage]] == ["sweep"]
    assert all("MLFLOW_TRACKING_PASSWORD" in names for names in given.values())


def test_a_step_reaches_its_s3_and_leaves_the_launchers_variables_alone(compiled, project):
    requests = []

    class Store(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, self.headers))
            self.send_error(403)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Store) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        launcher = {"AWS_ENDPOINT_URL": f"{address}/kubeflow", "AWS_DEFAULT_REGION": "eu-west-1"}
        launcher |= {f"AWS_{name}": "kfp" for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")}
        held = {"AWS_ENDPOINT_URL": f"{address}/own", "AWS_DEFAULT_REGION": "us-east-2"}
        held |= {"AWS_ACCESS_KEY_ID": "team", "AWS_SECRET_ACCESS_KEY": "hunter2"}
        for pod in compiled[1]["platforms"]["kubernetes"]["deploymentSpec"]["executors"].values():
            given = {
                key["envVar"]: held[key[f"{kind}Key"]]
                for kind in ("configMap", "secret")
                for source in pod[f"{kind}AsEnv"]
                for key in source["keyToEnv"]
                if key[f"{kind}Key"] in held
            }
            assert len(given) == len(held) and not [name for name in given if name.startswith("AWS_")]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        result = project.run("pipeline", "run", "data.train=s3://news/a", "model=tiny", env=launcher | given)
        server.shutdown()

    assert "S3 refused access" in result.stderr
    path, headers = requests[0]
    assert (path, headers["X-Amz-Security-Token"]) == ("/own/news/a", None)
    assert "Credential=team/" in headers["Authorization"] and "/us-east-2/" in headers["Authorization"]


@pytest.mark.parametrize(("file", "message"), [("p.zip", "must end in .yaml"), ("no/p.yaml", "no folder no")])
def test_a_file_that_cannot_be_written_is_refused(project, file, message):
    result = project.run("pipeline", "compile", file)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_without_kfp_the_command_names_the_extra(tmp_path):
    code = "import sys; sys.modules['kfp'] = None; from spansweep.cli.main import main; main()"
    command = [sys.executable, "-c", code, "pipeline", "compile", tmp_path / "p.yaml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "[kubeflow]" in result.stderr) == (2, True)


def test_settings_arrive_as_they_were_sent():
    config = Composer().load(["experiment=demo", 'data.test=python3/{{{$}}}\\é".conll', "seed=4294967295"])
    packed = pack(config)
    assert "python3" not in packed and "{{" not in packed
    assert unpack(packed) == config


def test_settings_may_be_typed_as_overrides():
    config = unpack("model=tiny 'data.train=s3://a/b c.conll' space.batch_size=[8,16]")
    assert (config.data.train, config.space.axes["batch_size"]) == ("s3://a/b c.conll", (8, 16))
    for broken in ("data.train='open", '{"seed": '):
        with pytest.raises(InputError, match="cannot read the pipeline's settings"):
            unpack(broken)


def test_a_summary_keeps_names_as_text(tmp_path):
    from kfp import dsl

    summary = dsl.Markdown(uri=str(tmp_path / "summary"))
    links.show(summary, "<b>[a](b)_", "http://localhost:5000/#/models")
    assert (tmp_path / "summary").read_text().splitlines()[0] == r"\<b\>\[a\]\(b\)\_"
