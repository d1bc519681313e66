"""The server against the model's own batch throughput, and `predict` at two sizes. Keep the machine quiet.

python -m benchmarks.serving                 trains MiniLM briefly and compresses it, and measures both
python -m benchmarks.serving MODEL...        measures models of the present store, or folders
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil
import pyarrow
from pyarrow import parquet

from spansweep.api import find_store
from spansweep.formats.reading import read_documents
from spansweep.operations.model_process import ModelProcess
from spansweep.operations.predict import LoadedService, ModelName

from .inputs import CORPORA, DEFAULT_DATA, overrides, spansweep

CLIENTS = 16
COMMAND = [sys.executable, "-m", "spansweep"]


def serve(model: str, texts: list[str]) -> Iterator[str]:
    with ModelName(find_store(), model).resolve().folder() as folder:
        process = ModelProcess(folder, threads=1)
        before = _cpu_seconds_when_loaded(process)
        started = time.perf_counter()
        process.call(LoadedService.__call__, texts)
        batch, batch_cpu = time.perf_counter() - started, _cpu_seconds(process.pid) - before
        process.close()
    with _server(model) as (pid, port):
        before = _cpu_seconds(pid)
        lone = median(asyncio.run(_load(port, texts[::5], 1)))
        lone_cpu, before = (_cpu_seconds(pid) - before) / len(texts[::5]), _cpu_seconds(pid)
        started = time.perf_counter()
        asyncio.run(_load(port, texts, CLIENTS))
        served, served_cpu = time.perf_counter() - started, _cpu_seconds(pid) - before
    yield (
        f"serve, {model}, on one thread: {len(texts) / batch:,.0f} sentences a second in one batch; "
        f"{CLIENTS} clients get {batch / served:.0%} of that, or {batch_cpu / served_cpu:.0%} by CPU time "
        f"in all the server's processes; a lone sentence takes {1000 * lone:.1f} ms, "
        f"and {1000 * lone_cpu:.1f} ms of CPU"
    )


def predict(model: str, texts: list[str], rows: int) -> Iterator[str]:
    cores = os.process_cpu_count() or 1
    with tempfile.TemporaryDirectory() as scratch:
        for suffix, workers, scale in (
            *((".jsonl", count, 1) for count in sorted({1, cores})),
            (".jsonl", cores, 10),
            (".parquet", cores, 1),
            (".parquet", cores, 10),
        ):
            given, output = Path(scratch, f"in{suffix}"), Path(scratch, f"out{suffix}")
            # The number keeps Parquet from storing a repeated text once.
            records = [
                {"id": n, "text": f"{t} {n}"} for n, t in enumerate(islice(cycle(texts), rows * scale))
            ]
            if suffix == ".parquet":
                parquet.write_table(pyarrow.Table.from_pylist(records), given)
            else:
                given.write_text("".join(json.dumps(record) + "\n" for record in records))
            options = [f"--workers={workers}", f"--output={output}", "--force"]
            seconds, peak = _measured([*COMMAND, "predict", model, str(given), *options])
            yield (
                f"predict, {model}, {len(records):,} rows of {suffix}, --workers={workers}: {seconds:.1f} s, "
                f"and {peak / 1e6:,.0f} MB in all its processes"
            )


def _measured(command: list[str]) -> tuple[float, int]:
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        # So that one worker is one core.
        process = psutil.Popen(command, stderr=log, env=os.environ | {"OMP_NUM_THREADS": "1"})
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read())
    return time.perf_counter() - started, peak


@contextmanager
def _server(model: str) -> Iterator[tuple[int, int]]:
    command = [*COMMAND, "serve", model, "--port=0", "--threads=1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            if not (address := re.search(r"http://127.0.0.1:(\d+)", line)):
                raise RuntimeError(line)
            yield process.pid, int(address[1])
        finally:
            process.terminate()


async def _load(port: int, texts: list[str], clients: int) -> list[float]:
    """Each request's seconds. The client is bare, since a library's would take the server's core."""
    waiting, seconds = iter(texts), []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for text in waiting:
            body, started = json.dumps({"inputs": [text]}), time.perf_counter()
            head = "POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
            seconds.append(time.perf_counter() - started)
            if not headers.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(answer)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return seconds


def _cpu_seconds(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children()])


def _cpu_seconds_when_loaded(process: ModelProcess) -> float:
    process.wait_until_loaded()
    return _cpu_seconds(process.pid)


@contextmanager
def _trained(data: Path) -> Iterator[list[str]]:
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        folder = CORPORA["wiki-small"].write(data, Path(scratch))
        point = {"lr": [5e-4], "eps": [1e-8], "batch_size": [8], "optimizer": ["adamw"]}
        spansweep(folder, "run", *overrides("minilm", 2, point))
        # Only its speed matters here.
        spansweep(folder, "compress", "entities", "compress.max_loss=0.1")
        yield ["entities", "entities-compact"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, help="the folder of public corpora")
    parser.add_argument("--rows", type=int, default=5000, help="of predict's smaller input; 0 leaves it out")
    options = parser.parse_args()
    data = options.data.absolute()
    texts = [document.text for document in read_documents(data / "wikigold/wikigold.conll.txt")]
    with nullcontext(options.models) if options.models else _trained(data) as models:
        for model in models:
            for line in serve(model, texts):
                print(line, flush=True)
        for line in predict(models[-1], texts, options.rows) if options.rows else ():
            print(line, flush=True)


if __name__ == "__main__":
    main()
