import json
import re
from pathlib import Path

import pytest

from spansweep.config.composing import Composer
from spansweep.config.reference import describe_settings
from spansweep.config.schema import check_config, flatten
from spansweep.errors import InputError
from spansweep.search.axes import Range
from spansweep.search.space import distinct


def load(*overrides, folder=None):
    return Composer(folder).load(overrides)


def test_the_default_is_the_studys_grid():
    config = load()
    assert config.space.axes["lr"] == (1e-6, 5e-6, 1e-5, 3e-5, 5e-5, 1e-4, 5e-4, 1e-3)
    assert len(distinct(config.space.grid())) == 144
    assert {(p.optimizer, p.weight_decay) for p in config.space.grid()} == {
        ("adam", 0),
        ("adamw", 0.01),
    }
    assert (config.model.name, config.space.values("epochs"), config.max_length) == (
        "FacebookAI/roberta-base",
        [10],
        128,
    )


@pytest.mark.parametrize(
    "preset",
    ["tiny", "minilm", "bert", "roberta", "distilbert", "albert", "electra", "deberta", "modernbert"],
)
def test_a_preset_is_a_model_and_a_value_of_the_model_axis(preset):
    assert load(f"space.model=[{preset},my/folder]").space.axes["model"] == (
        load(f"model={preset}").model.name,
        "my/folder",
    )


def test_without_decay_adam_and_adamw_are_one_computation():
    points = load("space.weight_decay=[0,0.1]").space.grid()
    assert (len(points), len(distinct(points))) == (288, 216)


@pytest.mark.parametrize("text", ["[1e-4,5e-4]", "1e-4,5e-4", "[0.0001, 5e-4, 1e-4]"])
def test_an_axis_takes_values_as_people_type_them(text):
    assert load(f"space.lr={text}").space.axes["lr"] == (1e-4, 5e-4)


@pytest.mark.parametrize(
    "path", ["données.conll", "~/a", "a(1).conll", "s3://b/year=2024/", "a b/${x}.txt", "12"]
)
def test_any_path_is_taken_as_typed(path):
    assert load(f"data.test={path}").data.test == path


def test_a_configuration_survives_being_stored():
    config = load(
        "search=tpe",
        "space.lr=1e-5..1e-3",
        "space.batch_size=8..64",
        "space.dropout=[null,0.2]",
        "train.epochs={dropout:{null:2..4,0.2:[3,6]}}",
    )
    assert config.space.axes["lr"] == Range(1e-5, 1e-3, log=True)
    assert check_config(json.loads(json.dumps(config.to_json()))) == config


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.epoch=3", "did you mean train.epochs?"),
        ("train.workers=1", "did you mean cluster.workers?"),
        ("modle=tiny", "did you mean model?"),
        ("model=robreta", "did you mean roberta?"),
        ("space.optimizer=[adamww]", "did you mean adamw?"),
        ("train.epochs=three", "train.epochs=three"),
        ("train.epochs=0", "train.epochs must be at least 1"),
        ("space.lr=[]", "one value or more"),
        ("space.lr=[-1]", "above 0"),
        ("space.lr=[nan]", "above 0"),
        ("space.lr=[1e-4", "space.lr=[1e-4"),
        ("space.batch_size=[1.5]", "space.batch_size"),
        ("space.optimizer=adam..adamw", "a value or a list"),
        ("train.max_length=256..64", "a range from low to high"),
        ("train.layer_decay=0.5..2", "train.layer_decay must be above 0 and at most 1"),
        ("space.lr={tiny:1e-3}", "space.lr has no values for model=FacebookAI/roberta-base"),
        ("space.lr={0:1e-3}", "To depend on another setting"),
        ("space.lr=8:5e-3", "put the whole override in quotes"),
        ("space.lr={bach_size:{16:1e-3}}", "did you mean batch_size?"),
        ("search=hlaving", "did you mean halving?"),
        ("task=jiont", "did you mean joint?"),
        ("search.trials=5", "is for search=tpe"),
        ("registry.name=a/b", "registry.name"),
        ("train.conll", "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(override)


def write(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)


def test_users_yaml_is_found_in_conf_and_comes_before_the_bundled(tmp_path, monkeypatch):
    write(tmp_path, "conf/model/bert.yaml", "name: my/bert")
    write(tmp_path, "conf/space/small.yaml", "lr: [1e-4, 2e-4]")
    write(
        tmp_path,
        "conf/experiment/mine.yaml",
        "# @package _global_\ndefaults:\n  - override /space: small\nseed: 7",
    )
    monkeypatch.chdir(tmp_path)
    config = load("experiment=mine", "model=bert")
    assert (config.model.name, config.space.size, config.seed) == ("my/bert", 2, 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# @package _global_\ntrain:\n  epoch: 3", "did you mean train.epochs?"),
        ("train:\n  epochs: 3", "@package _global_"),
        ("# @package _global_\ntrain: [", "mine.yaml"),
    ],
)
def test_a_mistake_in_users_yaml_is_named(tmp_path, text, message):
    write(tmp_path, "experiment/mine.yaml", text)
    with pytest.raises(InputError, match=re.escape(message)):
        load("experiment=mine", folder=tmp_path)
    with pytest.raises(InputError, match=re.escape(message)):
        Composer(tmp_path).amend(load(), ["experiment=mine"])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "start", ["---\n", "--- ", "\ufeff", "\ufeff---\n", "\n\n", "# Tenders.\n" * 60, "%YAML 1.1\n---\n"]
)
def test_an_experiment_may_begin_as_editors_save_it(tmp_path, start, newline):
    text = f"{start}# @package _global_\ndefaults:\n  - override /search: tpe\nseed: 7\n"
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(text, encoding="utf-8", newline=newline)
    assert load("experiment=mine", folder=tmp_path) == load("search=tpe", "seed=7")


def test_yaml_in_another_encoding_is_refused_for_that(project):
    path = project.folder / "conf/experiment/mine.yaml"
    path.parent.mkdir(parents=True)
    path.write_text("# @package _global_\nseed: 7\n", encoding="utf-16")
    refused = project.run("plan", "experiment=mine")
    assert refused.returncode == 2 and "mine.yaml is not UTF-8" in refused.stderr


def test_amending_changes_only_what_is_named():
    stored = load("experiment=demo", "space.lr=[1e-4]", "seed=5")
    assert Composer().amend(stored, []) == stored
    amended = Composer().amend(stored, ["space.lr=[1e-4,1e-3]", "seed=0"])
    assert amended == load("experiment=demo", "space.lr=[1e-4,1e-3]")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["space.head=textcnn"], "space.head has no meaning for task=entities"),
        (["task=relations", "space.encoders=[1,2]"], "space.encoders has no meaning for task=relations"),
        (["task=relations", "train.crf=true"], "train.crf has no meaning for task=relations"),
        (["search=tpe", "train.epochs=1..4", "space.lr={epochs:{1:1e-3}}"], "must then be a plain list"),
        (["task=relations", "space.head=[textcn]"], "did you mean textcnn"),
        (["task=relations", "task.auxiliary=[entity]"], "did you mean entities"),
        (["task=joint", "space.encoders=3"], "at least 1 and at most 2"),
        (["task=joint", "space.auxiliary_weight=[0.1,1]"], "nothing to weigh"),
        (["data.fraction=[0,50]"], "fraction must be above 0 and at most 1"),
    ],
)
def test_an_axis_that_cannot_work_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        Composer().load(overrides)


def test_a_setting_of_a_trial_answers_to_any_group_and_the_command_line_has_the_last_word(tmp_path):
    assert load("train.lr=1e-3", "space.epochs=[3,6]") == load("space.lr=1e-3", "train.epochs=3,6")
    write(tmp_path, "experiment/mine.yaml", "# @package _global_\ntrain:\n  lr: 2e-3\n")
    assert load("experiment=mine", folder=tmp_path) == load("space.lr=2e-3")
    assert load("experiment=mine", "space.lr=1e-3", folder=tmp_path) == load("space.lr=1e-3")


def test_an_experiment_gives_each_encoder_its_own_rates(tmp_path):
    rates = "space:\n  lr:\n    tiny: [1e-3, 2e-3]\n    minilm: 1e-5..1e-3\n    bert: 3e-5\n"
    write(tmp_path, "experiment/mine.yaml", f"# @package _global_\n{rates}")
    config = load("experiment=mine", "space.model=[tiny,minilm]", folder=tmp_path)
    assert config == load("space.model=[tiny,minilm]", "space.lr={tiny:[1e-3,2e-3],minilm:[1e-5,1e-4,1e-3]}")
    assert config.space.size == len(config.space.grid()) == 5 * 18


def test_the_docs_table_is_what_the_command_lists(project):
    printed = project.run("settings", "--markdown").stdout
    assert "| `train.lora_rank` | `0` | linear |" in printed
    assert printed in (Path(__file__).parents[1] / "docs" / "settings.md").read_text(), "run: make docs"
    assert "spansweep settings" in project.run("run", "--help").stdout


def test_every_field_of_the_schema_is_listed():
    assert flatten(load().to_json()).keys() <= {row["key"] for row in describe_settings()}
