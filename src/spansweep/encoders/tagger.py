"""Parts of speech from a Hugging Face token-classification model that the user names."""

from collections.abc import Sequence

from ..scoring.traits import Tagged
from .classifier import TokenClassifier


def tag_words(name: str, texts: Sequence[str]) -> list[Tagged]:
    return [
        {(word.start, word.end): word.tag.removeprefix("B-").removeprefix("I-") for word in words}
        for words in TokenClassifier(name, option="--tagger ").tag(texts)
    ]
