"""The encoders that `search=auto` chooses among, by the language of the texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from ..corpus.document import Document
from ..training.recipe import EncoderSize

_BASE, _LARGE = EncoderSize(layers=12, width=768), EncoderSize(layers=24, width=1024)
_MULTILINGUAL_MINILM = {
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": EncoderSize(layers=12, width=384)
}
# These are a fifth of the words in prose, and a tenth in tweets. Other languages have few.
_ENGLISH_WORDS = re.compile(r"\b(?:the|and|of|to|with|that|for|from|this|you|it|are|be|by|at|or|have)\b")
_LEAST_ENGLISH = 0.04
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 1000, 2000


@dataclass(frozen=True, kw_only=True)
class Candidates:
    language: str
    # Best first. The search takes the first that there is time for.
    choices: dict[str, EncoderSize]
    # The quick one among them that is timed first, to guess the others' times.
    reference: str
    # These may beat the best choice. Each gets a trial where time is plentiful.
    rivals: dict[str, EncoderSize]


ENGLISH = Candidates(
    language="English",
    choices={
        "FacebookAI/roberta-base": _BASE,
        "distilbert/distilroberta-base": EncoderSize(layers=6, width=768),
        "sentence-transformers/all-MiniLM-L6-v2": EncoderSize(layers=6, width=384),
        "google/bert_uncased_L-2_H-128_A-2": EncoderSize(layers=2, width=128),
    },
    reference="sentence-transformers/all-MiniLM-L6-v2",
    rivals={"FacebookAI/roberta-large": _LARGE, "google-bert/bert-base-cased": _BASE},
)
CHINESE = Candidates(
    language="Chinese",
    choices={"google-bert/bert-base-chinese": _BASE, **_MULTILINGUAL_MINILM},
    reference=next(iter(_MULTILINGUAL_MINILM)),
    rivals={"FacebookAI/xlm-roberta-base": _BASE},
)
OTHER = Candidates(
    language="not English",
    choices={"FacebookAI/xlm-roberta-base": _BASE, **_MULTILINGUAL_MINILM},
    reference=next(iter(_MULTILINGUAL_MINILM)),
    rivals={"FacebookAI/xlm-roberta-large": _LARGE, "google-bert/bert-base-multilingual-cased": _BASE},
)


def candidates_for(train: Sequence[Document]) -> Candidates:
    spread = train[:: max(1, len(train) // _SAMPLED_TEXTS)]
    text = " ".join(document.text[:_SAMPLED_CHARACTERS] for document in spread).lower()
    letters = max(1, len(regex.findall(r"\p{L}", text)))

    def share(script: str) -> float:
        return len(regex.findall(script, text)) / letters

    # Japanese has Han characters too, among its kana.
    if share(r"\p{Han}") > 0.5 and share(r"[\p{Hiragana}\p{Katakana}]") < 0.05:
        return CHINESE
    english = len(_ENGLISH_WORDS.findall(text)) / max(1, len(text.split()))
    return ENGLISH if share(r"\p{Latin}") > 0.8 and english >= _LEAST_ENGLISH else OTHER
