"""Texts to windows of token ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from tokenizers import Tokenizer

from ..corpus.segmenter import STANDARD, Segmenter
from ..corpus.words import max_word_tokens, word_tokens
from .sequences import Sequences
from .windows import plan_windows

# Marks a word that was cut from the one before it. No word of a text begins with this character.
_CONTINUES = "\u2060"
_BARE = "tokenizer.json"


@dataclass(frozen=True, kw_only=True)
class Words:
    """The words of many texts, end to end. Text `i` has words `bounds[i]` to `bounds[i + 1]`."""

    starts: np.ndarray
    ends: np.ndarray
    bounds: np.ndarray


def split_words(texts: Sequence[str], segmenter: Segmenter) -> tuple[list[list[str]], Words]:
    spans = [segmenter.spans(text) for text in texts]
    words = [[text[start:end] for start, end in own] for text, own in zip(texts, spans, strict=True)]
    for text, own_spans, own in zip(texts, spans, words, strict=True) if segmenter.cuts else ():
        starts = {start for start, _ in replace(segmenter, cuts=()).spans(text)}
        own[:] = [_CONTINUES * (at not in starts) + w for (at, _), w in zip(own_spans, own, strict=True)]
    offsets = np.fromiter(chain.from_iterable(chain.from_iterable(spans)), np.int64).reshape(-1, 2)
    return words, Words(starts=offsets[:, 0], ends=offsets[:, 1], bounds=np.cumsum([0, *map(len, spans)]))


@dataclass(frozen=True, kw_only=True)
class BareTokenizer:
    """What `WordTokenizer` reads of a transformers tokenizer, for where transformers is not installed."""

    backend_tokenizer: Tokenizer
    unk_token_id: int
    size: int

    def __len__(self) -> int:
        return self.size

    @classmethod
    def load(cls, folder: Path, **numbers: int) -> Self:
        """`numbers` are what `WordTokenizer.save_bare` gave."""
        return cls(backend_tokenizer=Tokenizer.from_file(str(folder / _BARE)), **numbers)


class WordTokenizer:
    """Tokenises each word alone and as if after a space, so its tokens never depend on spacing."""

    def __init__(self, tokenizer: Any, max_length: int, segmenter: Segmenter = STANDARD) -> None:
        self._pretrained, self.segmenter = tokenizer, segmenter
        self.max_length = max_length
        # A copy, because some tokenizer files ask for padding or truncation.
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        probe = self._backend.encode("a")
        text_tokens = [i for i, special in enumerate(probe.special_tokens_mask) if not special]
        self.prefix, self.suffix = probe.ids[: text_tokens[0]], probe.ids[text_tokens[-1] + 1 :]
        self.capacity = max_length - len(self.prefix) - len(self.suffix)
        # Markers take the ids after the tokenizer's own, so no text can yield one.
        self.first_marker = len(tokenizer)
        self._unknown = [tokenizer.unk_token_id or 0]

    def save(self, folder: Path) -> None:
        # Other programs that load it must read a text's first word as after a space too, as training did.
        self._pretrained.add_prefix_space = True
        self._pretrained.save_pretrained(folder)

    def save_bare(self, folder: Path) -> dict[str, int]:
        """As it runs here, with the changes that transformers makes to a tokenizer's file as it loads it."""
        self._backend.save(str(folder / _BARE), pretty=False)
        return {"unk_token_id": self._unknown[0], "size": self.first_marker}

    def encode(self, texts: Sequence[str]) -> tuple[Sequences, Words]:
        """Windows in which each word's first token is picked exactly once, in the words' order."""
        words, offsets = split_words(texts, self.segmenter)
        tokens = self.tokens_of(chain.from_iterable(words))
        ids: list[int] = []
        picked: list[int] = []
        bounds = [0]
        for text_words in words:
            pieces = [tokens[word] for word in text_words]
            for window in plan_windows([len(piece) for piece in pieces], self.capacity):
                ids += self.prefix
                ids += chain.from_iterable(pieces[window.start : window.own_start])
                for piece in pieces[window.own_start : window.own_end]:
                    picked.append(len(ids))
                    ids += piece
                ids += chain.from_iterable(pieces[window.own_end : window.end])
                ids += self.suffix
                bounds.append(len(ids))
        return Sequences.of(ids=ids, bounds=bounds, picked=picked), offsets

    def tokens_of(self, all_words: Iterable[str]) -> dict[str, list[int]]:
        words = list(set(all_words))
        most = max_word_tokens(self.capacity)
        tokens = word_tokens(self._backend, (word.removeprefix(_CONTINUES) for word in words))
        return {
            word: (self._continuing(ids) if word[:1] == _CONTINUES else ids)[:most] or self._unknown
            for word, ids in zip(words, tokens, strict=True)
        }

    def _continuing(self, ids: list[int]) -> list[int]:
        """The same tokens as they are inside a word, where the vocabulary has that form of the first."""
        first = str(self._backend.id_to_token(ids[0])) if ids else ""
        # WordPiece marks the tokens that continue a word. The others mark the space before a word.
        prefix = getattr(self._backend.model, "continuing_subword_prefix", None)
        inner = prefix + first if prefix else first.lstrip("Ġ▁")
        if not inner:
            return ids[1:]
        found = self._backend.token_to_id(inner)
        return ids if found is None else [found, *ids[1:]]
