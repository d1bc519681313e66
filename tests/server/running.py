"""`spansweep serve` as a process, and its callers."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.cluster.service import wait_until


def session():
    made = requests.Session()
    made.trust_env = False
    return made


class Server:
    def __init__(self, process):
        self.process, self.log = process, []
        line = process.stderr.readline()
        address = re.search(r"http://127\.0\.0\.1:\d+", line)
        assert address, line + process.stderr.read()
        self.url = address[0]
        threading.Thread(
            target=lambda: [self.log.append(each) for each in process.stderr], daemon=True
        ).start()

    def get(self, path):
        with session() as own:
            return own.get(self.url + path)

    def post(self, path="/invocations", **options):
        with session() as own:
            return own.post(self.url + path, **options)

    def metric(self, name, **labels):
        """The sum of the series with these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (each for family in families for each in family.samples)
        return sum(
            s.value for s in samples if s.name == f"spansweep_{name}" and labels.items() <= s.labels.items()
        )

    @property
    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [each for each in children if "--multiprocessing-fork" in each.cmdline()]

    def await_log(self, words):
        wait_until(lambda: any(words in line for line in self.log))

    @contextmanager
    def load(self, texts, clients=4):
        """Gives a list for each client, which fills with a text and its response for each request."""
        ended, seen = threading.Event(), [[] for _ in range(clients)]

        def client(number):
            with session() as own:
                for text in cycle(texts[number::clients]):
                    seen[number].append((text, own.post(f"{self.url}/invocations", json={"inputs": [text]})))
                    # The test's other work needs a core too.
                    if ended.wait(0.05):
                        return

        with ThreadPoolExecutor(clients) as pool:
            futures = [pool.submit(client, number) for number in range(clients)]
            try:
                yield seen
            finally:
                ended.set()
        for future in futures:
            future.result()


@contextmanager
def serving(project, *arguments, **options):
    process = project.start("serve", *arguments, "--port=0", "--threads=1", **options)
    try:
        yield Server(process)
    finally:
        process.terminate()
        process.wait()
