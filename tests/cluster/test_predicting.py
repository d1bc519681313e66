"""A champion in a shared store: `predict` on Ray Data with a corpus in S3, and `serve` through an outage."""

import io
import json

import pyarrow
import pytest
from pyarrow import parquet

from tests.cluster.service import wait_until
from tests.conftest import Project
from tests.server.running import serving

TEXT = "Floods in Queensland have delayed\u2028steel deliveries."
RECORDS = [{"id": n, "site": "Perth", "text": None if n == 5 else f"{TEXT} {n}"} for n in range(2500)]


@pytest.fixture(scope="module")
def user(stack, finished, tmp_path_factory):
    """The tiny champion's files, registered on the stack's server."""
    from mlflow import MlflowClient

    project = Project(tmp_path_factory.mktemp("user"))
    project.env = stack.environment | stack.s3_environment
    with pytest.MonkeyPatch.context() as patch:
        for name, value in stack.environment.items():
            patch.setenv(name, value)
        patch.setenv("MLFLOW_ENABLE_PROXY_MULTIPART_UPLOAD", "false")
        client = MlflowClient(uri := stack.environment["MLFLOW_TRACKING_URI"], uri)
        run = client.create_run(client.create_experiment("predicting")).info
        source = finished.client.get_model_version("news", "1").source
        client.log_artifacts(run.run_id, source.removeprefix("file://"), "model")
        client.create_registered_model("copied")
        client.create_model_version("copied", f"{run.artifact_uri}/model", run.run_id)
        client.set_registered_model_alias("copied", "champion", "1")
    return project


def spans(row):
    return row["id"], row["site"], row["text"], [(e["start"], e["end"], e["type"]) for e in row["entities"]]


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
def test_ray_data_gives_the_rows_that_one_machine_gives(stack, user, suffix):
    for number, part in enumerate((RECORDS[:1500], RECORDS[1500:])):
        body = io.BytesIO("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in part).encode())
        if suffix == ".parquet":
            parquet.write_table(pyarrow.Table.from_pylist(part), body := io.BytesIO())
        stack.s3.put_object(Bucket="team", Key=f"in{suffix}/{number}{suffix}", Body=body.getvalue())
    command = ["predict", "copied", f"s3://team/in{suffix}", "--keep=site", "--precision=0.5"]
    done = user.run(*command, "cluster=ray", f"--output=s3://team/out{suffix}", env=user.env)
    assert done.returncode == 0, done.stderr
    assert "(id 5)" in done.stderr and "Wrote 2,499 texts" in done.stderr

    keys = [
        each["Key"] for each in stack.s3.list_objects_v2(Bucket="team", Prefix=f"out{suffix}/")["Contents"]
    ]
    assert f"out{suffix}/_SUCCESS" in keys
    found = []
    for key in (key for key in keys if key.endswith(suffix)):
        body = stack.s3.get_object(Bucket="team", Key=key)["Body"].read()
        is_parquet = suffix == ".parquet"
        found += (
            parquet.read_table(io.BytesIO(body)).to_pylist()
            if is_parquet
            else map(json.loads, body.splitlines())
        )
    here = user.run(*command, "--workers=1", env=user.env).stdout.rstrip("\n").split("\n")
    assert sorted(map(spans, found)) == [spans(json.loads(line)) for line in here]
    assert {type(entity["review"]) for row in found for entity in row["entities"]} == {bool}


def test_a_mistake_that_only_a_node_can_see_reaches_the_user(stack, user):
    stack.s3.put_object(Bucket="team", Key="one.jsonl", Body=json.dumps(RECORDS[0]))
    options = ["--keep=sight", "cluster=ray", "--output=s3://team/none.jsonl"]
    done = user.run("predict", "copied", "s3://team/one.jsonl", *options, env=user.env)
    assert (done.returncode, "did you mean site" in done.stderr) == (2, True), done.stderr


def test_the_server_answers_and_restarts_a_worker_while_mlflow_is_down(stack, user):
    mlflow = stack.services["mlflow"]
    with serving(user, "copied", "--poll=0.5", env=user.env) as server, server.load([TEXT], 1) as [seen]:
        mlflow.kill()
        try:
            server.await_log("Cannot look up")
            server.workers[0].kill()
            wait_until(lambda: server.metric("worker_restarts_total") and server.get("/health").ok)
            count = len(seen)
            wait_until(lambda: len(seen) > count)
        finally:
            mlflow.start()
            mlflow.wait()
        wait_until(lambda: server.metric("model_current"))
    assert {response.status_code for _, response in seen} == {200}
    assert stack.environment["MLFLOW_TRACKING_PASSWORD"] not in "".join(server.log)
