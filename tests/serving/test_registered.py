"""The registered model, as deploy jobs meet it."""

import json
import os
import shutil
import signal
import socket
import time
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest
import requests

from spansweep.tasks.settings import MAX_CHARACTERS

TEXT = "👷🏽‍♀️🚧 A strike has delayed cement deliveries."


@pytest.fixture(scope="module")
def folder(finished):
    return Path(finished.client.get_model_version("news", "1").source.removeprefix("file://"))


def last_span(answer):
    return answer["entities"][-1]["start"], answer["entities"][-1]["text"]


def test_two_versions_in_one_process_each_run_their_own_code(folder, tmp_path):
    other = Path(shutil.copytree(folder, tmp_path / "other", ignore=shutil.ignore_patterns("__pycache__")))
    with (other / "artifacts/source/serving/requests.py").open("a") as source:
        source.write("\nService.predict = lambda self, request, params: 'other code'\n")
    first, second = (mlflow.pyfunc.load_model(str(path)) for path in (folder, other))
    assert second.predict([TEXT]) == "other code"
    for request in (TEXT, [TEXT], pd.DataFrame({"id": ["7"], "text": [TEXT]})):
        assert last_span(first.predict(request)[0]) == (TEXT.index("cement"), "cement")


def test_serve_answers_over_http(finished):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = finished.start("serve", "news", "--port", port, start_new_session=True)

    def post(body):
        url, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": "application/json"}
        with requests.Session() as session:
            session.trust_env = False
            return session.post(url, json.dumps(body), headers=headers)

    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        assert server.poll() is None, server.stderr.read()
        long = ("The meeting was held as before." + " " * 220) * 4200 + TEXT
        assert len(long) > 2**20
        texts = ["", TEXT, long, "half a pair \ud83d"]
        empty, short, large, _ = post({"inputs": texts}).json()["predictions"]
        assert empty == {"entities": [], "relations": []}
        assert last_span(short) == (TEXT.index("cement"), "cement")
        assert last_span(large) == (long.index("cement"), "cement")
        for body in (
            {"inputs": TEXT},
            {"inputs": [{"text": TEXT, "entities": []}]},
            {"instances": [{"text": TEXT}]},
            {"dataframe_records": [{"id": 7, "text": TEXT}]},
        ):
            assert post(body).json()["predictions"] == [short], body
        refused = post({"inputs": ["a" * (MAX_CHARACTERS + 1)]})
        assert refused.status_code == 400 and "the limit is" in refused.text
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGTERM)
        server.communicate()
