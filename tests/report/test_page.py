import re
from pathlib import Path

import pytest

from spansweep.cli.printing import Output
from spansweep.corpus.document import Document, Entity
from spansweep.errors import InputError
from spansweep.operations.report import log_report, write_report
from tests.report.pages import answers, conclude

HOSTILE = '=1+1<img src=x onerror="alert(1)">$\\oops$'
ONE_POINT = ("space.lr=1e-3", "space.eps=1e-8", "space.batch_size=16", "space.optimizer=adamw")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One store for the whole file, since creating one takes longer than a report."""
    return tmp_path_factory.mktemp("reports")


@pytest.fixture
def tmp_path(folder):
    return folder


@pytest.fixture
def hostile(store, new_sweep):
    """A decided sweep of two encoders, with markup and formulas wherever a user's text can be."""
    texts = [f"{HOSTILE} met 王小明 {i} times" for i in range(60)]
    entities = (Entity(0, len(HOSTILE), HOSTILE), Entity(len(HOSTILE) + 5, len(HOSTILE) + 8, "人名"))
    documents = [Document(text, entities) for text in texts]
    splits = {"train": documents[:20], "validation": documents[20:40], "test": documents[40:]}
    sweep = new_sweep(store, *ONE_POINT, "space.model=[a/one,b/two]", splits=splits)
    sweep.add([0.5, 0.7], model="a/one")
    sweep.add([0.4, 0.3], model=HOSTILE)
    sweep.add([], model="b/two", outcome="failed", error=HOSTILE)
    sweep.end()
    conclude(sweep)
    return sweep


def test_the_top_of_the_page_answers_the_five_questions(store, new_sweep, recorded, read_table):
    sweep = new_sweep(store, "space.eps=1e-8")
    for run in recorded:
        if run["eps"] == 1e-8 and run["seed"] <= 3:
            sweep.add(**run, by_epoch=run["lr"] >= 5e-4 and run["batch_size"] == 16)
    sweep.end()
    selection, decision = conclude(sweep)
    page = log_report(store, sweep.run.id)
    said = answers(page)
    assert said["Which point won?"].startswith(selection.name)
    assert f"{selection.test.f1:.4f} on test" in said["Which point won?"]
    assert said["Is the lead real?"] == f"Not proven. {selection.reason}"
    assert said["Which hyperparameters mattered?"].startswith("lr and batch_size mattered.")
    minutes = round(sum(record.seconds for record in sweep.records)) // 60
    assert said["What did it cost?"].startswith(f"{minutes} min")
    assert said["Was it promoted, and why?"].startswith(f"No: news version 2 was declined. {decision.reason}")
    assert "space.batch_size=[8,16,32,64]" in said["Was the search wide enough?"]
    assert "Is this up to date?" not in said
    assert "already served 4 decisions" in Path(page).read_text()

    assert len(read_table(page, "trials")) == len(sweep.records)
    for row in read_table(page, "heat-map"):
        cell = [
            r for r in sweep.records if (r.point.lr, r.point.batch_size) == (1e-3, int(row["batch_size"]))
        ]
        assert float(row["lr 0.001"]) == max(record.f1 for record in cell if record.seed == 0)
    macro = next(row for row in read_table(page, "types") if row["type"] == "(macro average)")
    assert float(macro["F1"]) == pytest.approx(selection.test.macro_f1)
    assert [float(row["mean"]) for row in read_table(page, "finalists")] == [
        f.mean for f in selection.finalists
    ]
    logged = {each.path for each in store.client.list_artifacts(sweep.run.id, "report")}
    assert logged == {"report/report.html", "report/report-tables"}


def test_seed_noise_is_students_bound_on_the_gap_between_two_seeds(store, new_sweep, read_table):
    sweep = new_sweep(store, *ONE_POINT[1:])
    for lr, seed, f1 in [(1e-3, 0, 0.9), (1e-4, 0, 0.85), (1e-3, 1, 0.79), (1e-3, 2, 0.8), (1e-3, 3, 0.81)]:
        sweep.add([f1], lr=lr, seed=seed)
    (effect,) = read_table(log_report(store, sweep.end()), "effects")
    assert float(effect["seed noise"]) == pytest.approx(4.3027 * 2**0.5 * 0.01, rel=1e-4)
    assert effect["verdict"] == "within noise"


@pytest.mark.parametrize(
    ("overrides", "trials", "status", "question", "answer"),
    [
        ([], [], "KILLED", "Did the sweep finish?", "stopped early"),
        (
            [],
            [{"val_f1": [], "outcome": "failed", "error": "no GPU"}],
            "FAILED",
            "Did every trial run?",
            "no GPU",
        ),
        (ONE_POINT, [{"val_f1": [0.5]}], "FINISHED", "Is the lead real?", "no lead to test"),
        ([], [{"val_f1": [0.0]}, {"val_f1": [0.0], "lr": 1e-5}], "FINISHED", "Did it learn?", "no entity"),
        (
            ["search=halving"],
            [
                {"val_f1": [0.1, 0.6], "lr": 5e-4},
                {"val_f1": [0.1], "outcome": "pruned", "optimizer": "adamw"},
                {"val_f1": [0.2, 0], "train_loss": [1, float("inf")], "lr": 1e-3, "outcome": "diverged"},
                {"val_f1": [0], "val_loss": [float("nan")], "lr": 1e-4, "outcome": "diverged"},
            ],
            "FINISHED",
            "What did it cost?",
            "never started 140 points",
        ),
        (
            ["search=tpe", "space=ranges", "space.batch_size=8..64"],
            [
                {"val_f1": [0.7], "lr": 3.1e-4, "eps": 2e-8, "batch_size": 23, "optimizer": "adamw"},
                {"val_f1": [0.2], "lr": 1.7e-5, "eps": 2e-8, "batch_size": 23},
                {"val_f1": [0.6], "lr": 2.9e-4, "eps": 2e-8, "batch_size": 23},
            ],
            "FINISHED",
            "Which hyperparameters mattered?",
            "Fixing lr at 1e-05 to 3.16e-05 costs 0.5000",
        ),
    ],
)
def test_any_sweep_has_a_report(store, new_sweep, overrides, trials, status, question, answer):
    sweep = new_sweep(store, *overrides)
    for trial in trials:
        sweep.add(**trial)
    page = log_report(store, sweep.end(status))
    assert answer in answers(page)[question]
    assert not re.search(r">None<|\bnan%", Path(page).read_text())


def test_a_selection_that_later_trials_overturn_is_called_out(store, new_sweep):
    sweep = new_sweep(store)
    sweep.add([0.5], lr=1e-6)
    sweep.log.wait()
    conclude(sweep)
    sweep.add([0.9], lr=1e-3)
    said = answers(log_report(store, sweep.end()))
    assert "spansweep select" in said["Is this up to date?"] and "Was the search wide enough?" not in said


def test_a_spreadsheet_gets_labels_as_text(store, hostile, read_table):
    page = log_report(store, hostile.run.id)
    assert {row["type"] for row in read_table(page, "types")} >= {f"'{HOSTILE}", "人名"}
    assert read_table(page, "disagreements")[0]["text"].startswith(f"'{HOSTILE}")
    by_model = {(row["model"], row["measure"]): row for row in read_table(page, "types-by-model-validation")}
    assert float(by_model["one", "F1"][f"'{HOSTILE}"]) == 0.7
    assert float(by_model[f"'{HOSTILE}", "F1"]["macro average"]) == 0.4
    assert float(by_model["one", "recall"]["人名"]) == 0.7
    # A negative number is not a formula.
    assert float(read_table(page, "comparison")[0]["lead"]) < 0


def test_in_a_browser_labels_are_text_and_nothing_is_fetched(store, hostile, browser):
    path = Path(log_report(store, hostile.run.id))
    page = browser.new_page(offline=True)
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(path.as_uri())
    assert (requests, messages) == ([path.as_uri()], [])
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.locator("mark.right span").first.inner_text() == HOSTILE
    assert page.locator("[data-table=entity-confusion] th").nth(1).inner_text() == HOSTILE
    assert HOSTILE in page.locator("[data-axis=model] title").all_text_contents()
    sizes = [figure.bounding_box() for figure in page.locator(".panels svg").all()]
    assert len(sizes) == 4
    assert all(size["width"] > 300 and size["height"] > 100 for size in sizes)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    with page.expect_download() as download:
        page.get_by_role("link", name="types.csv").click()
    saved = Path(download.value.path()).read_bytes()
    assert saved == (path.parent / "report-tables" / "types.csv").read_bytes()


def test_the_terminal_gets_the_pages_warnings_and_their_commands(store, hostile, new_sweep, capsys):
    Output(as_json=True).show_report(page := log_report(store, hostile.run.id))
    printed = capsys.readouterr()
    *lines, last = printed.err.splitlines()
    assert (printed.out, last) == ("", f"Report: {page}")
    said = answers(page)
    assert f"Check: Did every trial run? {said['Did every trial run?']}" in lines
    assert f"  spansweep sweep --resume {hostile.run.id} finalists.count=3 finalists.seeds=3" in lines
    # `promote` has printed its decision, and an answer that is no warning stays in the page.
    assert "promoted" not in printed.err and "What did it cost?" not in printed.err

    sweep = new_sweep(store, *ONE_POINT)
    sweep.add([], outcome="failed", error="no \x1b[2J\nmemory")
    Output(as_json=False).show_report(log_report(store, sweep.end()))
    assert "error is: no \\x1b[2J memory\n" in capsys.readouterr().out


def test_a_few_trials_that_differ_in_everything_credit_no_setting(store, new_sweep, read_table):
    ranges = (
        "space.model=[a/one,b/two]",
        "train.epochs=2..20",
        "space.lr=1e-5..3e-3",
        "space.batch_size=8..64",
    )
    sweep = new_sweep(store, "search=tpe", "space.eps=1e-8", "space.optimizer=adamw", *ranges)
    sweep.add([0.5, 0.4], model="a/one", epochs=2, lr=2e-5, batch_size=64)
    sweep.log.wait()
    alone = log_report(store, sweep.run.id)
    assert (
        answers(alone)["Which hyperparameters mattered?"] == "This sweep cannot say. It has only one trial."
    )
    assert " data-scale=" not in Path(alone).read_text()

    sweep.add([0.6, 0.7, 0.7], model="b/two", epochs=9, lr=3e-3, batch_size=8)
    page = log_report(store, sweep.end())
    said = answers(page)
    assert said["Which hyperparameters mattered?"].startswith(
        "This sweep cannot say. Its 2 trials differ in model, lr, batch_size and epochs at once"
    )
    assert "Was the search wide enough?" not in said and "effects.csv" not in Path(page).read_text()
    assert [row["model"] for row in read_table(page, "best-points")] == ["one", "two"]
    assert list(read_table(page, "trials")[0].values())[:5] == ["0.7", "b/two", "0.003", "8", "9"]


def test_sweeps_are_ranked_together_only_on_one_dataset(store, new_sweep, hostile, read_table, visit):
    sweeps = [new_sweep(store, *ONE_POINT) for _ in range(2)]
    for sweep, f1 in zip(sweeps, (0.4, 0.6), strict=True):
        sweep.add([f1])
        sweep.end()
        conclude(sweep)
    ids = [sweep.run.id for sweep in sweeps]
    page = write_report(store, ids)
    best = f"recorded ({sweeps[1].run.started:%Y-%m-%d}, {ids[1][:8]})"
    assert re.match(rf"{re.escape(best)}.* overlap, so", answers(page)["Which sweep did best?"])
    assert [(row["sweep"], row["name"], row["started"]) for row in read_table(page, "sweeps")] == [
        (sweep.run.id[:8], name, f"{sweep.run.started:%Y-%m-%d %H:%M}")
        for sweep, name in zip(sweeps, ("recorded", "recorded (best)"), strict=True)
    ]
    shown = visit(page)
    shown.locator("[data-table=sweeps] .marked a").click()
    assert shown.locator("article:focus h1").inner_text() == f"Sweep report: {best}"
    assert [row["measure"] for row in read_table(page, "types-by-model-test")] == [
        "precision",
        "recall",
        "F1",
    ] * 2
    assert len(read_table(page, f"{ids[0][:8]}-trials")) == 1
    mixed = write_report(store, [*ids, hostile.run.id])
    assert "(best)" not in mixed.read_text()
    assert "different datasets" in answers(mixed)["Which sweep did best?"]
    assert not (mixed.parent / "report-tables" / "best-points.csv").exists()


def test_an_output_replaces_only_an_earlier_report(store, new_sweep, hostile, tmp_path):
    notes = tmp_path / "notes.html"
    notes.write_text("mine")
    with pytest.raises(InputError, match="is not a report"):
        write_report(store, [hostile.run.id], notes)
    with pytest.raises(InputError, match="is not a folder"):
        write_report(store, [hostile.run.id], notes / "inside")
    assert notes.read_text() == "mine"
    page = write_report(store, [hostile.run.id], Path("out"))
    tables = tmp_path / "out" / "report-tables"
    (tables / "mine.csv").write_text("mine")
    assert (
        write_report(store, [new_sweep(store).end()], Path("out")) == page == tmp_path / "out" / "report.html"
    )
    assert (tables / "mine.csv").exists()
    assert not (tables / "entity-confusion.csv").exists()
    assert not store.client.list_artifacts(hostile.run.id, "report")


def test_the_command_reports_a_real_run_and_leaves_the_folder_alone(finished, read_table):
    before, result = set(finished.folder.iterdir()), finished.result
    page = finished.invoke("report", result["sweep"]["sweep_id"])["path"]
    assert Path(page).is_relative_to(finished.folder / ".spansweep")
    assert set(finished.folder.iterdir()) == before
    said = answers(page)
    assert f"{result['select']['test']['f1']:.4f} on test" in said["Which point won?"]
    assert said["Was it promoted, and why?"].startswith("Yes: news version")
    counts = [
        int(cell) for row in read_table(page, "entity-confusion")[:-1] for cell in list(row.values())[1:]
    ]
    assert sum(counts) == result["prepare"]["splits"]["validation"]["entities"]
    assert read_table(page, "heat-map")[0]["lr 1e+30"] == "diverged"
