import json
import logging
import shutil

import pytest
import transformers
from transformers import AutoModelForTokenClassification

from spansweep.encoders.loading import fetch, load_model, load_tokenizer, max_tokens
from spansweep.encoders.settings import ModelSettings
from spansweep.errors import InputError


@pytest.fixture
def folder(encoder_folder, tmp_path):
    return shutil.copytree(encoder_folder(), tmp_path / "encoder")


def test_an_unknown_model_is_named():
    with pytest.raises(InputError, match=r"model\.name=nobody/nothing"):
        fetch(ModelSettings(name="nobody/nothing"))


def test_a_hub_models_revision_is_its_commit():
    assert len(fetch(ModelSettings(name="google/bert_uncased_L-2_H-128_A-2")).revision) == 40


def test_a_folders_revision_follows_its_weights(folder):
    before = fetch(ModelSettings(name=str(folder))).revision
    with (folder / "model.safetensors").open("ab") as file:
        file.write(b"0")
    assert fetch(ModelSettings(name=str(folder))).revision != before


def test_a_folder_with_no_tokenizer_is_refused(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        load_tokenizer(folder)


def test_weights_that_would_start_at_random_are_refused(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 4}))
    with pytest.raises(InputError, match="missing"):
        load_model(AutoModelForTokenClassification, folder)


def test_robertas_position_table_has_two_unused_rows(encoder_folder):
    assert max_tokens(load_model(AutoModelForTokenClassification, encoder_folder("roberta"))) == 512


def test_loading_reports_no_missing_head_and_leaves_the_callers_logging_as_it_was(folder, caplog):
    logger = transformers.logging.get_logger()
    logger.addHandler(caplog.handler)
    try:
        with caplog.at_level(logging.WARNING, logger.name):
            load_model(AutoModelForTokenClassification, folder)
            assert "MISSING" not in caplog.text
            AutoModelForTokenClassification.from_pretrained(folder)
            assert "MISSING" in caplog.text
    finally:
        logger.removeHandler(caplog.handler)
