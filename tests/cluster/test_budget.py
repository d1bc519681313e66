"""An automatic search through the pipeline, with its encoder timed on a node."""

from tests.cluster.conftest import ON_CLUSTER


def test_the_pipeline_spends_a_budget_on_the_cluster_and_a_resume_goes_on(team):
    settings = ("data=demo", "model=tiny", "train.epochs=1..2", "cluster.gpus=0", "cluster.workers=2")
    done = team.json(
        "pipeline", "run", *ON_CLUSTER, *settings, "budget=1h", "search.trials=2", "registry.name=timed"
    )
    assert done["promote"]["promoted"] and "The first trial scored" in done["sweep"]["explanation"][0]
    more = team.json("sweep", "--resume", done["sweep"]["sweep_id"], "budget=30m", "search.trials=3")
    assert [trial["outcome"] for trial in more["trials"]] == ["completed"] * 3
    assert "Before it was resumed" in more["explanation"][0]
