"""Compact copies of two real champions, served and run where torch cannot be imported."""

import io
import json
import os
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import pandas as pd
import psutil
import pytest

import spansweep
from spansweep.errors import InputError
from spansweep.operations.predict import load_service
from spansweep.selection.history import rollback
from spansweep.server.run import serve
from spansweep.server.settings import ServerSettings
from spansweep.stages.promote import promote
from spansweep.tracking.registry import RegisteredModel
from tests.cluster.service import wait_until
from tests.selection.sweeps import Sweeps
from tests.server.running import serving

TEXT = "👷🏽‍♀️🚧 A strike has delayed cement deliveries."
MODEL = "news-compact"
INFER = f"/v2/models/{MODEL}/infer"


@pytest.fixture(scope="module")
def project(new_project, new_store, finished, tmp_path_factory):
    """`bare` is the environment of a process that has no torch, transformers or Ray."""
    project = new_project()
    project.store = new_store(project.folder)
    sweeps = Sweeps(finished, project.store)
    project.texts = [document.text for document in sweeps.splits["test"]]

    def new_champion(shy):
        promote(project.store, sweeps.make({"shy": shy}), config=sweeps.config("news"), force=True)

    def compress():
        assert spansweep.compress("news", "compress.max_loss=0.1", store=project.folder).accepted

    project.new_champion, project.compress = new_champion, compress
    new_champion(0)
    compress()
    absent = tmp_path_factory.mktemp("absent")
    (absent / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(torch=None, transformers=None, ray=None)"
    )
    project.bare = {"PYTHONPATH": os.pathsep.join(filter(None, [str(absent), os.environ.get("PYTHONPATH")]))}
    return project


@pytest.fixture(scope="module")
def model(project):
    return load_service(project.store.location, f"models:/{MODEL}/1", None)


@pytest.fixture(scope="module")
def server(project):
    with serving(project, MODEL, "--workers=2", "--poll=0.3", "--max-body-mb=1", env=project.bare) as server:
        yield server


def tensor(name, values):
    return {"name": name, "datatype": "BYTES", "shape": [len(values)], "data": values}


def test_invocations_takes_every_shape_and_names_the_version(server, model):
    expected = model([TEXT])
    assert expected[0]["entities"]
    packed = io.BytesIO()
    pd.DataFrame({"id": [7], "text": [TEXT]}).to_parquet(packed)
    for options in (
        {"json": {"inputs": TEXT}},
        {"json": {"inputs": {"text": [TEXT]}, "params": {}}},
        {"json": {"instances": [{"text": TEXT, "group": 1}]}},
        {"json": {"dataframe_records": [{"sentence": TEXT}]}},
        {"json": {"dataframe_split": {"columns": ["id", "text"], "index": [0], "data": [[7, TEXT]]}}},
        {"data": f"id,text\r\n7,{TEXT}\r\n".encode(), "headers": {"Content-Type": "text/csv; charset=UTF-8"}},
        {"data": packed.getvalue(), "headers": {"Content-Type": "application/vnd.apache.parquet"}},
    ):
        response = server.post(**options)
        assert response.json() == {"predictions": expected, "model_name": MODEL, "model_version": "1"}, (
            options
        )
        assert response.headers["Model-Version"] == "1"
    assert server.post(json={"text": TEXT}).json() == expected
    assert server.post(json={"inputs": []}).json()["predictions"] == []


def test_the_open_inference_protocol_in_json_and_in_binary(server, model):
    texts = [TEXT, ""]
    expected = [answer["entities"] for answer in model(texts)]
    found = server.post(INFER, json={"id": "a", "inputs": [tensor("text", texts)]}).json()
    assert (found["id"], found["model_name"], found["model_version"]) == ("a", MODEL, "1")
    assert [each["name"] for each in found["outputs"]] == ["entities", "relations"]
    assert list(map(json.loads, found["outputs"][0]["data"])) == expected

    def packed(values):
        return b"".join(len(each.encode()).to_bytes(4, "little") + each.encode() for each in values)

    given = {"name": "text", "datatype": "BYTES", "shape": [2]}
    given["parameters"] = {"binary_data_size": len(packed(texts))}
    start = json.dumps(
        {"inputs": [given], "outputs": [{"name": "entities", "parameters": {"binary_data": True}}]}
    )
    length = "Inference-Header-Content-Length"
    response = server.post(INFER, data=start.encode() + packed(texts), headers={length: str(len(start))})
    assert response.content[int(response.headers[length]) :] == packed(map(json.dumps, expected))

    assert server.get(f"/v2/models/{MODEL}").json()["versions"] == ["1"]
    for path in ("/ping", "/health", "/v2", "/v2/health/live", f"/v2/models/{MODEL}/versions/1/ready"):
        assert server.get(path).status_code == 200, path
    for path in ("/v2/models/other/ready", f"/v2/models/{MODEL}/versions/2"):
        assert server.get(path).status_code == 404, path


@pytest.mark.parametrize(
    ("path", "options", "status", "cause"),
    [
        ("/invocations", {"json": {"inputs": [None]}}, 400, "must be a string"),
        (
            "/invocations",
            {"json": {"inputs": ["a"], "params": {"precison": 0.9}}},
            400,
            "did you mean precision",
        ),
        ("/invocations", {"json": {"inputs": ["a"], "precision": 0.9}}, 400, "parameters go in"),
        ("/invocations", {"json": ["a"]}, 400, "the body must be like"),
        ("/invocations", {"json": {"inputs": [""] * 100_001}}, 400, "the limit is 100,000"),
        (
            "/invocations",
            {"data": "{", "headers": {"Content-Type": "application/json"}},
            400,
            "not valid JSON",
        ),
        ("/invocations", {"data": "text\na,b", "headers": {"Content-Type": "text/csv"}}, 400, "more cells"),
        ("/invocations", {"data": "a"}, 415, "Content-Type"),
        ("/invocations", {"json": {"inputs": "a" * 2**20}}, 413, "Too Large"),
        (INFER, {"json": {"inputs": [tensor("txt", ["a"])]}}, 400, "did you mean text"),
        (INFER, {"json": {"inputs": [tensor("text", ["a"])], "parameters": {"top": 1}}}, 400, "no parameter"),
        (INFER, {"json": {"inputs": [tensor("text", ["a"]), tensor("group", [])]}}, 400, "equally long"),
        (INFER, {"json": {"inputs": "a"}}, 400, "the body must be like"),
    ],
)
def test_a_bad_request_is_told_why(server, path, options, status, cause):
    response = server.post(path, **options)
    assert (response.status_code, cause in response.text) == (status, True), response.text


def test_concurrent_requests_share_batches_and_metrics_and_nothing_else(server, model, project):
    def ask(number):
        text = None if number % 7 == 0 else project.texts[number % len(project.texts)]
        params = {"precision": 0.5} if number % 2 else None
        return text, params, server.post(json={"inputs": [text], "params": params})

    def counts():
        names = ("batch_requests_count", "texts_total", "score_count", "reviews_total")
        return [*map(server.metric, names), server.metric("score_count", type="RRE", version="1")]

    before, workers = counts(), server.workers
    # While the workers are paused the requests must gather, however fast the machine is.
    with ThreadPoolExecutor(40) as pool:
        for worker in workers:
            worker.suspend()
        try:
            answers = pool.map(ask, range(40))
            wait_until(lambda: server.metric("waiting_requests") >= 20)
        finally:
            for worker in workers:
                worker.resume()
    found = []
    for text, params, response in answers:
        assert response.status_code == (200 if text else 400)
        if text:
            alone = model([text], params)
            assert response.json()["predictions"] == alone
            found += alone[0]["entities"]
    batches, *counted = (after - each for after, each in zip(counts(), before, strict=True))
    reviews, risks = sum(each.get("review", 0) for each in found), [e["type"] for e in found].count("RRE")
    assert (counted, batches <= 22) == ([34, len(found), reviews, risks], True)


def test_a_worker_that_is_killed_costs_no_request(server, model):
    killed, spared = server.workers
    killed.suspend(), spared.suspend()
    with ThreadPoolExecutor(2) as pool:
        try:
            # So that each worker holds a request.
            responses, before = [], server.metric("batch_requests_count")
            for _ in range(2):
                responses.append(pool.submit(server.post, json={"inputs": [TEXT]}))
                wait_until(lambda: server.metric("batch_requests_count") == before + len(responses))
        finally:
            killed.kill(), spared.resume()
    assert [each.result().json()["predictions"] for each in responses] == [model([TEXT])] * 2
    wait_until(lambda: server.metric("ready_workers") == 2)


def test_no_request_is_lost_while_the_champion_is_replaced_and_rolled_back(server, project):
    def await_version(number):
        start = [len(own) for own in seen]
        wait_until(
            lambda: all(
                len(own) > count and own[-1][1].headers.get("Model-Version") == number
                for own, count in zip(seen, start, strict=True)
            )
        )

    with server.load(project.texts) as seen:
        await_version("1")
        # Until the new champion has been compressed, the copy has no alias.
        project.new_champion(1)
        server.await_log("Cannot look up")
        assert (server.metric("model_current"), server.get("/health").status_code) == (0, 200)
        project.compress()
        await_version("2")
        rollback(project.store, "news")
        await_version("1")

    (project.folder / "texts.txt").write_text("\n".join(project.texts))
    expected = {}
    for number in "12":
        done = project.run("predict", f"models:/{MODEL}/{number}", "texts.txt", env=project.bare)
        assert done.returncode == 0, done.stderr
        expected[number] = {line.pop("text"): line for line in map(json.loads, done.stdout.splitlines())}
    assert expected["1"] != expected["2"]
    for own in seen:
        assert {response.status_code for _, response in own} == {200}
        answers = [(text, response.json()) for text, response in own]
        assert [number for number, _ in groupby(each["model_version"] for _, each in answers)] == [
            "1",
            "2",
            "1",
        ]
        assert all(each["predictions"] == [expected[each["model_version"]][text]] for text, each in answers)
    # No process of a replaced version is left to hold memory.
    wait_until(lambda: len(server.workers) == 2)


def test_a_version_that_cannot_load_leaves_the_present_one_serving(server, project, tmp_path):
    copies = RegisteredModel(project.store, MODEL)
    with project.store.reading(copies.version(1).source) as folder:
        broken = Path(shutil.copytree(folder, tmp_path / "broken"))
    for graph in broken.rglob("*.onnx"):
        graph.write_bytes(b"cut short")
    number = copies.register(broken.as_uri(), None, {})
    project.client.set_registered_model_alias(MODEL, "champion", str(number))
    server.await_log(f"Cannot load models:/{MODEL}/{number}")
    assert server.post(json={"inputs": [TEXT]}).json()["model_version"] == "1"
    project.client.set_registered_model_alias(MODEL, "champion", "1")
    wait_until(lambda: server.metric("model_current") == 1 and len(server.workers) == 2)


def test_a_full_queue_refuses_and_a_signal_lets_the_rest_finish(project):
    with project.store.reading(RegisteredModel(project.store, MODEL).version(1).source) as folder:
        options = {"env": project.bare, "start_new_session": True}
        with serving(project, folder, "--max-queue=1", **options) as server, ThreadPoolExecutor(2) as pool:
            [worker] = server.workers
            worker.suspend()
            try:
                taken = pool.submit(server.post, json={"inputs": TEXT})
                wait_until(lambda: server.metric("batch_requests_count"))
                waiting = pool.submit(server.post, json={"inputs": TEXT})
                wait_until(lambda: server.metric("waiting_requests"))
                assert server.post(json={"inputs": TEXT}).status_code == 503
                os.killpg(server.process.pid, signal.SIGTERM)
            finally:
                worker.resume()
            assert [each.result().json()["model_version"] for each in (taken, waiting)] == [None, None]
            assert (server.process.wait(), psutil.pid_exists(worker.pid)) == (0, False)


def test_a_port_in_use_is_refused_before_the_model_is_looked_for(project):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="cannot listen"):
        serve(project.store.location, "absent", ServerSettings(port=taken.getsockname()[1]))


def test_predicts_workers_keep_the_order_and_the_answers(project, model):
    # Empty texts fill several chunks at little cost.
    texts = [project.texts[n // 100] if n % 100 == 0 else "" for n in range(4100)]
    records = [{"id": n, "text": None if n == 2001 else text} for n, text in enumerate(texts)]
    stdin = "".join(json.dumps(record) + "\n" for record in records)
    done = project.run("predict", MODEL, "-", "--workers=2", "--precision=0.5", stdin=stdin, env=project.bare)
    del records[2001]
    answers = model([record["text"] for record in records], {"precision": 0.5})
    assert list(map(json.loads, done.stdout.splitlines())) == [
        record | answer for record, answer in zip(records, answers, strict=True)
    ]
    assert "standard input:2002" in done.stderr and "(id 2001)" in done.stderr
