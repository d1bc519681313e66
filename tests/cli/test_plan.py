"""What `plan` prints."""

from typer.testing import CliRunner

from spansweep import api
from spansweep.cli.main import app
from spansweep.config.composing import Composer
from spansweep.results import PlanResult


def printed(monkeypatch, overrides, *options):
    """The estimate itself trains a model, and has its own test."""
    space = Composer(None).load(["experiment=demo", *overrides]).space
    names = [] if "search=tpe" in overrides else list(map(space.name, space.grid()))
    counts = {"points": 144, "distinct_points": 144, "trials": 144, "finalist_trials": 0, "workers": 2}
    result = PlanResult(
        estimated_seconds=200,
        estimated_bytes=10**8,
        device="cpu",
        space=space.to_json(),
        names=names,
        **counts,
    )
    monkeypatch.setattr(api, "plan", lambda *_, **__: result)
    return CliRunner().invoke(app, ["plan", *options], catch_exceptions=False).stdout


def test_the_answer_comes_first_and_the_points_only_on_request(monkeypatch):
    short, full = printed(monkeypatch, []), printed(monkeypatch, [], "--points")
    assert short.splitlines()[0] == full.splitlines()[0] == "About 3 min 20 s and 0.10 GB of disk."
    assert "  batch_size: 16, 32, 64\n" in short and "--points" in short
    assert (short.count("lr="), full.count("lr=")) == (0, 144)


def test_a_sampled_search_shows_its_ranges(monkeypatch):
    overrides = [
        "search=tpe",
        "space.batch_size=8..64",
        "space.lr={optimizer:{adam:[1e-3],adamw:1e-4..5e-4}}",
    ]
    text = printed(monkeypatch, overrides, "--points")
    assert "  batch_size: 8..64\n" in text and "cannot be listed" in text
    assert "  lr: 0.001 with optimizer=adam; 0.0001..0.0005 with optimizer=adamw\n" in text
