"""Run an ordinary Hugging Face token classifier on words."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification

from ..errors import InputError
from .device import choose_device
from .loading import fetch, is_token_classifier, load_model, load_tokenizer, max_tokens, silence_transformers
from .packing import NO_OUTPUT
from .settings import ModelSettings
from .tokens import WordTokenizer

_WINDOW = 256
_TOKENS_A_BATCH = 2048


class TaggedWord(NamedTuple):
    start: int
    end: int
    tag: str
    probability: float


class TokenClassifier:
    """Each word is tagged by its first token. transformers' pipeline loses words where windows overlap."""

    def __init__(self, name: str, *, option: str = "", device: str = "cpu") -> None:
        """`name` is a folder or a name on the Hub. In a message, `option` stands before it."""
        silence_transformers()
        try:
            folder = fetch(ModelSettings(name=name)).folder
        except InputError as error:
            raise InputError(str(error).replace("model.name=", option, 1)) from None
        model = load_model(AutoModelForTokenClassification, folder)
        if not is_token_classifier(model.config):
            raise InputError(f"{option}{name} is not a token-classification model")
        self.tags = [tag for _, tag in sorted((model.config.id2label or {}).items())]
        self._tokenizer = WordTokenizer(load_tokenizer(folder), min(_WINDOW, max_tokens(model) or _WINDOW))
        self._model = model.to(choose_device(device))

    @torch.no_grad()
    def tag(self, texts: Sequence[str]) -> list[list[TaggedWord]]:
        sequences, words = self._tokenizer.encode(texts)
        lengths = sequences.lengths.tolist()
        ids, outputs = (
            torch.tensor(each).long().split(lengths) for each in (sequences.ids, sequences.outputs)
        )
        best, sure = torch.zeros(len(words.starts), dtype=torch.long), torch.zeros(len(words.starts))
        waiting = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
        while waiting:
            size = max(1, _TOKENS_A_BATCH // lengths[waiting[0]])
            batch, waiting = waiting[:size], waiting[size:]
            padded = pad_sequence([ids[i] for i in batch], True, -1).to(self._model.device)
            logits = self._model(input_ids=padded.clamp(min=0), attention_mask=(padded >= 0).long()).logits
            word = pad_sequence([outputs[i] for i in batch], True, NO_OUTPUT)
            picked = word != NO_OUTPUT
            sure[word[picked]], best[word[picked]] = logits.cpu()[picked].softmax(-1).max(-1)
        tags = (self.tags[number] for number in best.tolist())
        tagged = list(map(TaggedWord, words.starts.tolist(), words.ends.tolist(), tags, sure.tolist()))
        return [tagged[low:high] for low, high in pairwise(words.bounds.tolist())]
