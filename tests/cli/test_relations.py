"""Both relation tasks, from labelled files to a champion that a deploy job loads."""

import json
from dataclasses import replace
from unittest.mock import patch

import mlflow.pyfunc
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

import spansweep
from spansweep.config.composing import Composer
from spansweep.config.stored import config_of
from spansweep.corpus.document import Document, Entity, Relation
from spansweep.selection.settings import SelectSettings
from spansweep.stages import select as select_stage
from spansweep.stages.promote import promote
from spansweep.tracking.sweeps import SweepRun

FIRMS = ["Acme", "Boral", "Holcim", "Adbri", "Cimic", "Fletcher", "Downer", "Brickworks"]
RISKS = ["floods", "fires", "strikes", "storms", "tariffs", "shortages"]
SENTENCES = {
    "{risk} hit {firm} while {other} carried on .": [("risk", "firm", "hits")],
    "{other} says that {firm} was hit by {risk} .": [("risk", "firm", "hits")],
    "{firm} partners with {other} despite {risk} .": [("firm", "other", "partners")],
}
COMMON = (
    "model=tiny",
    "space.eps=1e-8",
    "space.batch_size=16",
    "space.optimizer=adamw",
    "finalists.count=0",
    "cluster.workers=1",
)


def sentence(template, **names):
    text = template.format(**names)
    entities = [
        Entity(text.index(name), text.index(name) + len(name), "RISK" if role == "risk" else "FIRM")
        for role, name in names.items()
    ]
    roles = list(names)
    links = [Relation(roles.index(a), roles.index(b), name) for a, b, name in SENTENCES[template]]
    return Document(text, tuple(entities), tuple(links))


@pytest.fixture
def project(project, store, monkeypatch):
    documents = [
        sentence(template, firm=firm, other=other, risk=risk)
        for number, firm in enumerate(FIRMS)
        for other in (FIRMS[number - 1], FIRMS[number - 3])
        for risk in RISKS
        for template in SENTENCES
    ]
    lines = (json.dumps(each.to_json() | {"group": number // 3}) for number, each in enumerate(documents))
    (project.folder / "risks.jsonl").write_text("\n".join(lines))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", project.uri)
    # mlflow keeps the registry of the first model that it loads, unless it is told another.
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", project.uri)
    return project


def triples(answer):
    names = [entity["text"] for entity in answer["entities"]]
    return [(names[each["head"]], each["type"], names[each["tail"]]) for each in answer["relations"]]


def test_joint_ends_in_a_champion_that_reads_raw_text(project):
    result = project.invoke(
        "run", "task=joint", "data.train=risks.jsonl", "data.symmetric=[partners]", "data.fraction=[0.1,1]",
        "space.lr=1e-3", "train.epochs=4", *COMMON,
    )  # fmt: skip
    by_share = {trial["params"]["fraction"]: trial["f1"] for trial in result["sweep"]["trials"]}
    assert by_share[0.1] < by_share[1] == result["select"]["validation"]["f1"]
    assert result["select"]["test"]["by_type"].keys() == {"hits", "partners"}
    assert result["select"]["test"]["others"]["entities"]["f1"] > 0.9
    texts = ["Storms hit Boral while Acme carried on.", "Cimic partners with Downer despite fires."]
    answers = mlflow.pyfunc.load_model("models:/joint@champion").predict(texts)
    assert list(map(triples, answers)) == [[("Storms", "hits", "Boral")], [("Cimic", "partners", "Downer")]]
    assert result["select"]["calibration"].keys() == {"entities", "relations"}
    gold = sentence(
        "{firm} partners with {other} despite {risk} .", firm="Cimic", other="Downer", risk="fires"
    )
    # The other way round, which the model's own symmetric types make right.
    scored = spansweep.evaluate("joint", [replace(gold, relations=(Relation(1, 0, "partners"),))]).to_json()
    assert (scored["of"], scored["relations"]["interval"], scored["interval"]) == (
        "relations",
        [1, 1],
        [1, 1],
    )

    (project.folder / "plain.txt").write_text("Hail hit Boral while Acme carried on.\nNothing happened.")
    student = ["compress.student=tiny", "data.unlabelled=plain.txt", "compress.epochs=3"]
    copy = project.invoke("compress", "joint", *student, "compress.max_loss=0.1")
    assert {"relations_loss", "entities_loss"} <= {check["name"] for check in copy["checks"]}
    assert copy["accepted"], copy["reason"]
    assert list(map(triples, mlflow.pyfunc.load_model(copy["uri"]).predict(texts))) == list(
        map(triples, answers)
    )


def test_a_resumed_relations_sweep_ends_in_a_champion_and_an_ensemble_must_earn_its_place(project, store):
    first = project.invoke(
        "sweep", "task=relations", "data.train=risks.jsonl", "data.symmetric=[partners]", *COMMON,
        "task.auxiliary=entities", "space.head=[markers,textcnn]", "space.lr=1e-3", "train.epochs=2",
    )  # fmt: skip
    sweep_id = first["sweep_id"]
    trials = project.invoke("sweep", "--resume", sweep_id, "space.head=[markers,textcnn,dpcnn]")["trials"]
    assert trials[:2] == first["trials"]
    assert sorted(trial["params"]["head"] for trial in trials) == ["dpcnn", "markers", "textcnn"]
    assert all(trial["f1"] > 0.9 for trial in trials)
    single = project.invoke("promote", sweep_id)["version"]
    model = mlflow.pyfunc.load_model("models:/relations@champion")
    item = sentence(
        "{risk} hit {firm} while {other} carried on .", firm="Acme", other="Cimic", risk="fires"
    ).to_json()
    for request in ([item], item, pd.DataFrame([item])):
        assert triples(model.predict(request)[0]) == [("fires", "hits", "Acme")]
    with pytest.raises(MlflowException, match="relations between given entities"):
        model.predict([item["text"]])
    (marked,) = model.predict([item], params={"precision": 0.999})
    assert [each["review"] for each in marked["entities"] + marked["relations"]] == [False] * 3 + [True]
    assert spansweep.evaluate("relations", [item]).model.scores_of("relations").f1 == 1
    compact = mlflow.pyfunc.load_model(project.invoke("compress", "relations")["uri"])
    assert triples(compact.predict([item])[0]) == [("fires", "hits", "Acme")]

    selected = select_stage.select(store, sweep_id, settings=SelectSettings(ensemble=True))
    assert selected.validation["f1"] == selected.ensemble.single_score >= selected.ensemble.validation["f1"]
    assert (len(selected.ensemble.run_ids), selected.run_ids) == (3, [selected.run_id])
    assert promote(store, sweep_id).version == single

    # No ensemble beats a perfect run, so this one is told that it has, to follow it through the gate.
    real = select_stage.try_ensemble
    with patch.object(select_stage, "try_ensemble", lambda *given: replace(real(*given), single_score=-1)):
        assert (
            len(
                select_stage.select(
                    store, sweep_id, settings=SelectSettings(ensemble=True, metric="recall")
                ).run_ids
            )
            == 3
        )
    config = Composer().amend(
        config_of(SweepRun(store, sweep_id)), ["gate.max_latency_ms=0.001", "gate.margin=1"]
    )
    decision = promote(store, sweep_id, config=config)
    assert (decision.version, len(decision.members)) == (single + 1, 3)
    assert [check.name for check in decision.checks if not check.passed] == ["latency"]
    assert decision.comparison.candidate.by_type.keys() == {"hits", "partners"}
    assert triples(mlflow.pyfunc.load_model("models:/relations@challenger").predict([item])[0]) == [
        ("fires", "hits", "Acme")
    ]
