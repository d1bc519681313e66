"""Parts of speech from a Hugging Face token-classification model that the user names."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from transformers import AutoModelForTokenClassification

from ..errors import InputError
from ..scoring.traits import Tagged
from .loading import fetch, is_token_classifier, load_model, load_tokenizer, max_tokens, silence_transformers
from .sequences import NO_OUTPUT
from .settings import ModelSettings
from .tokens import WordTokenizer

_WINDOW = 256


@torch.no_grad()
def tag_words(name: str, texts: Sequence[str]) -> list[Tagged]:
    """Each word is tagged by its first token. transformers' pipeline loses words where windows overlap."""
    silence_transformers()
    try:
        folder = fetch(ModelSettings(name=name)).folder
    except InputError as error:
        raise InputError(str(error).replace("model.name=", "--tagger ", 1)) from None
    model = load_model(AutoModelForTokenClassification, folder)
    if not is_token_classifier(model.config):
        raise InputError(f"--tagger {name} is not a token-classification model")
    tokenizer = WordTokenizer(load_tokenizer(folder), min(_WINDOW, max_tokens(model) or _WINDOW))
    sequences, words = tokenizer.encode(texts)
    ids, picked = torch.tensor(sequences.ids).long(), torch.tensor(sequences.outputs != NO_OUTPUT)
    names = {i: tag.removeprefix("B-").removeprefix("I-") for i, tag in (model.config.id2label or {}).items()}
    tags = [
        names[best]
        for low, high in pairwise(sequences.bounds.tolist())
        for best in model(input_ids=ids[None, low:high]).logits[0, picked[low:high]].argmax(-1).tolist()
    ]
    spans = list(zip(words.starts.tolist(), words.ends.tolist(), strict=True))
    return [dict(zip(spans[low:high], tags[low:high], strict=True)) for low, high in pairwise(words.bounds)]
