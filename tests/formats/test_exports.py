import json

from spansweep.corpus.settings import DataSettings
from spansweep.formats.inputs import find_inputs
from spansweep.formats.reading import read_inputs


def region(label):
    return {"start": 0, "end": 5, "labels": [label]}


def task(text, label, day, **more):
    result = [{"value": region(label), "to_name": "text"}]
    return {"data": {"text": text}, "annotations": [{"result": result, "updated_at": day, **more}]}


def read(folder, **files):
    for name, records in files.items():
        (folder / f"{name}.json").write_text(json.dumps(records))
    found = read_inputs(find_inputs(folder), DataSettings())
    labels = sorted((d.text, d.entities[0].type) for d in found.documents)
    return labels, [note.kind for note, _ in found.notes]


def test_the_latest_annotation_counts_whatever_the_files_are_called(tmp_path):
    labels, notes = read(
        tmp_path,
        round10=[task("steel", "FIXED", "2025-03-10"), task("glass", "SAME", "2025-03-01")],
        round9=[task("steel", "WRONG", "2025-03-09"), task("glass", "SAME", "2025-03-01")],
        short=[{"text": "steel", "label": [region("OLDEST")], "updated_at": "2025-03-02"}],
    )
    assert labels == [("glass", "SAME"), ("steel", "FIXED")]
    assert notes == ["superseded"] * 3


def test_repeats_within_an_export_or_with_no_date_stay(tmp_path):
    twice = [task("steel", "A", "2025-03-01"), task("steel", "B", "2025-03-02")]
    assert read(tmp_path, a=twice, b=[task("steel", "C", None)]) == ([("steel", name) for name in "ABC"], [])


def test_prelabels_that_were_accepted_unopened_are_noted(tmp_path):
    bulk = task("steel", "A", "2025-03-01", parent_prediction=1, lead_time=None)
    opened = task("glass", "A", "2025-03-01", parent_prediction=2, lead_time=4.2)
    assert read(tmp_path, a=[bulk, opened]) == ([("glass", "A"), ("steel", "A")], ["unreviewed"])
