import csv
import json
import shutil
from pathlib import Path

import pytest

from spansweep.config.composing import Composer
from spansweep.corpus.splits import SPLITS
from spansweep.formats.records.native import read_jsonl
from spansweep.scoring.scores import Scores, TypeScores
from spansweep.tracking.datasets import save_dataset
from spansweep.tracking.records import TrialRecord
from spansweep.tracking.sweeps import SweepRun
from spansweep.tracking.trials import TrialLog
from spansweep.training.config import TrialConfig
from spansweep.training.results import Epoch

ROOT = Path(__file__).parents[2]


class Sweep:
    """A sweep whose trials are given curves, and logged as the driver logs them."""

    def __init__(self, store, *overrides, splits=None):
        self.overrides = ["data=demo", "model=tiny", *overrides]
        self.config = Composer(None).load(self.overrides)
        texts = read_jsonl(ROOT / "conf" / "data" / "demo.jsonl")
        self.splits = splits or dict(zip(SPLITS, (texts[:200], texts[200:300], texts[300:400]), strict=True))
        self.run = SweepRun.create(
            store,
            experiment="spansweep",
            name="recorded",
            dataset_id=save_dataset(store, self.splits),
            facts={"hardware": "2 cores"},
        )
        self.run.write("config.json", self.config.to_json())
        self.records = []
        self.log = TrialLog(store.client, self.run.experiment_id, self.run.id, user="someone")

    def add(self, val_f1, *, seed=0, outcome="completed", error=None, by_epoch=True, engine=(), **values):
        """Without `by_epoch` only the trial's results are logged, which is quicker."""
        losses = [values.pop(key, [1.0] * len(val_f1)) for key in ("train_loss", "val_loss")]
        axes = self.config.space.axes.items()
        point = TrialConfig.of({name: axis[0] for name, axis in axes if isinstance(axis, tuple)} | values)
        record = TrialRecord(point=point, name=self.config.space.name(point), seed=seed)
        record.phase = "finalist" if seed else "search"
        record.engine = dict(engine)
        self.log.start(record)
        types = self.config.measure.types(self.splits["validation"])
        for number, (f1, train_loss, val_loss) in enumerate(zip(val_f1, *losses, strict=True), 1):
            by_type = {name: TypeScores(precision=f1, recall=f1, f1=f1, support=1) for name in types}
            seconds = number * (1 + 16 / point.batch_size)
            epoch = Epoch(
                number=number,
                train_loss=train_loss,
                val_loss=val_loss,
                scores=Scores(precision=f1, recall=f1, f1=f1, macro_f1=f1, by_type=by_type),
                tokens=number,
                train_seconds=seconds,
                seconds=seconds,
                peak_memory_bytes=1,
            )
            record.add(epoch, is_best=not epoch.diverged and (not record.best or f1 > record.f1))
            if by_epoch:
                self.log.epoch(record, epoch)
        record.outcome, record.error, record.has_checkpoint = outcome, error, outcome == "completed"
        self.log.end(record)
        self.records.append(record)
        return record

    def end(self, status="FINISHED"):
        self.log.close()
        self.run.store.client.set_terminated(self.run.id, status)
        return self.run.id


@pytest.fixture(scope="session")
def new_sweep():
    return Sweep


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a page offline or, if `framed`, as the MLflow UI shows it. No script may fail."""
    pages, errors = [], []

    def opened(path, *, width=1100, framed=False, **options):
        pages.append(
            page := browser.new_page(offline=True, viewport={"width": width, "height": 800}, **options)
        )
        page.on("pageerror", lambda error: errors.append(error))
        if not framed:
            page.goto(Path(path).as_uri())
            return page
        page.set_content('<iframe sandbox="allow-scripts" width="900" height="700"></iframe>')
        page.evaluate(
            """html => new Promise(onload => Object.assign(document.querySelector("iframe"), {
                onload, src: URL.createObjectURL(new Blob([html], {type: "text/html"}))}))""",
            Path(path).read_text(),
        )
        return page.frames[1]

    yield opened
    for page in pages:
        page.close()
    assert not errors


@pytest.fixture(scope="session")
def recorded():
    """Real curves: the 144-point grid on seed 0, then its top points on other seeds."""
    lines = (ROOT / "benchmarks" / "grids" / "tiny-politics-10.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="session")
def read_table():
    def read(page, name):
        with (
            Path(page)
            .with_name(f"{Path(page).stem}-tables")
            .joinpath(f"{name}.csv")
            .open(encoding="utf-8-sig", newline="") as file
        ):
            return list(csv.DictReader(file))

    return read
