"""Highlighted text as Chromium lays it out, in `predict`'s page and in a report."""

import re

import pytest

from spansweep.annotate.outputs import highlighted_page
from spansweep.annotate.register import Prediction
from spansweep.corpus.document import Document, Entity, Relation
from spansweep.formats.passages import Source
from spansweep.report.blocks import Part, Readings
from spansweep.report.page import Page
from spansweep.report.readings import highlighted, links

# Each text's entities are in brackets, and the first is related to the second.
TEXTS = [
    "חברת [Acme] Steel Works קנתה את [נמל חיפה] אתמול",
    "[IBM] [Research] פתחה משרד חדש בעיר",
    "The port of [חיפה] נמל was sold to [אגד] last year",
    "قالت [أرامكو] إن [Boeing 747] Cargo وصلت في [2024] إلى جدة",
]
# The left and right edges of each word, wherever the markup cuts the text.
WORDS = """dd => {
    const walker = document.createTreeWalker(dd, NodeFilter.SHOW_TEXT), words = [];
    while (walker.nextNode()) {
        const node = walker.currentNode;
        for (const {0: word, index} of node.data.matchAll(/\\S+/g)) {
            const range = new Range();
            range.setStart(node, index);
            range.setEnd(node, index + word.length);
            words.push([word.replace(/[\\u2068\\u2069]/g, ""), range.getBoundingClientRect().left]);
        }
    }
    return words;
}"""


def document(marked):
    found = enumerate(re.finditer(r"\[.*?\]", marked))
    entities = tuple(Entity(m.start() - 2 * i, m.end() - 2 * i - 2, f"T{i}") for i, m in found)
    return Document(re.sub(r"[][]", "", marked), entities, (Relation(0, 1, "owns"),))


def predicted(*documents):
    return highlighted_page([Prediction(each, Source(file="a.txt")) for each in documents])


def reported(*documents):
    texts = []
    for each in documents:
        labels = [(entity.type, entity.start, entity.end) for entity in each.entities]
        relation = ("owns", labels[0][1:], labels[1][1:])
        pieces = highlighted(each.text, labels, None, (0, len(each.text)))
        texts.append({"gold": pieces + links(each.text, [relation], None, ())})
    return Page([Part(title="", subtitle="", sections={"": [Readings(title="", texts=texts)]})]).html


def left_to_right(words):
    return [word for word, _ in sorted(words, key=lambda each: each[1])]


@pytest.mark.parametrize("write", [predicted, reported])
def test_labels_and_arrows_keep_their_places_in_mixed_directions(write, visit, tmp_path):
    documents = list(map(document, TEXTS))
    (path := tmp_path / "page.html").write_text(write(*documents))
    passages = visit(path).locator("dd").all()
    assert [each.get_attribute("dir") for each in passages] == ["rtl", "rtl", "ltr", "rtl"]
    for each, passage in zip(documents, passages, strict=True):
        words = passage.evaluate(WORDS)
        count = len(each.text.split()) + len(each.entities)
        line, relation = left_to_right(words[:count]), left_to_right(words[count:])
        mentions = [each.text[entity.start : entity.end].split() for entity in each.entities]
        for entity, mention in zip(each.entities, mentions, strict=True):
            assert abs(line.index(entity.type) - line.index(mention[-1])) == 1, line
        assert relation.index(mentions[0][0]) < relation.index("→") < relation.index(mentions[1][0])
        passage.evaluate("(dd, text) => dd.textContent = text", each.text)
        unlabelled = left_to_right(passage.evaluate(WORDS))
        assert [word for word in line if not re.fullmatch(r"T\d", word)] == unlabelled


def luminance(colour):
    channels = [int(each) / 255 for each in re.findall(r"\d+", colour)]
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_a_label_is_legible_and_its_colour_is_the_same_on_every_page(visit, tmp_path):
    def styles(*types):
        entities = tuple(Entity(2 * i, 2 * i + 1, name) for i, name in enumerate(types))
        (path := tmp_path / "page.html").write_text(predicted(Document("a " * len(types), entities)))
        return (
            visit(path)
            .locator("dd small")
            .evaluate_all(
                """labels => labels.map(label => [getComputedStyle(label.parentElement).backgroundColor,
                getComputedStyle(label).color, parseFloat(getComputedStyle(label).fontSize)])"""
            )
        )

    many = styles("PER", "ORG", "LOC", "MISC", *(f"type {i}" for i in range(200)))
    assert styles("LOC", "PER") == [many[2], many[0]]
    assert len({background for background, _, _ in many[:4]}) == 4
    for background, ink, size in many:
        assert size >= 12 and (luminance(background) + 0.05) / (luminance(ink) + 0.05) >= 4.5
