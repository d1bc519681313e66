"""Documents as one run of words, from which a component cuts windows with the context around them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain, groupby

import numpy as np

from ..corpus.document import Document, Entity
from ..corpus.segmenter import Segmenter
from ..corpus.words import sentence_starts
from ..encoders.sequences import NO_OUTPUT, Candidates, Levitation, Sequences
from ..encoders.tokens import WordTokenizer, split_words

# A run of words: its first, and the one after its last.
Place = tuple[int, int]


class WordStream:
    """Words, sentences and articles, which no tokenizer changes. Words are counted over all the texts."""

    def __init__(self, documents: Sequence[Document], segmenter: Segmenter) -> None:
        self.texts, self.words = split_words([document.text for document in documents], segmenter)
        self.bounds: list[int] = self.words.bounds.tolist()
        self._starts, self._ends = self.words.starts.tolist(), self.words.ends.tolist()
        self.sentences = [
            *(
                low + at
                for low, own in zip(self.bounds, self.texts, strict=False)
                for at in sentence_starts(own)
            ),
            self.bounds[-1],
        ]
        # Texts that follow each other in one group are neighbours.
        self.articles: list[Place] = []
        for _, run in groupby(range(len(documents)), lambda i: documents[i].group or i):
            members = list(run)
            self.articles += [(self.bounds[members[0]], self.bounds[members[-1] + 1])] * len(members)

    def place(self, text: int, entity: Entity) -> Place:
        """The words that an entity touches, which may be none."""
        low, high = self.bounds[text], self.bounds[text + 1]
        return bisect_right(self._ends, entity.start, low, high), bisect_left(
            self._starts, entity.end, low, high
        )

    def sentence(self, word: int) -> int:
        return bisect_right(self.sentences, word) - 1


class TokenStream(WordStream):
    def __init__(self, documents: Sequence[Document], tokenizer: WordTokenizer) -> None:
        super().__init__(documents, tokenizer.segmenter)
        self.tokenizer = tokenizer
        known = tokenizer.tokens_of(chain.from_iterable(self.texts))
        pieces = [known[word] for word in chain.from_iterable(self.texts)]
        self._tokens = list(chain.from_iterable(pieces))
        # How many tokens come before each word.
        self.before = [0, *accumulate(map(len, pieces))]

    def size(self, first: int, stop: int) -> int:
        return self.before[stop] - self.before[first]

    def widen(self, text: int, place: Place, *, context: int, room: int) -> Place:
        """To whole sentences and `context` tokens more on each side, as evenly as `room` tokens allow."""
        (first, stop), (low, high) = place, self.articles[text]
        opening, closing = self.sentences[self.sentence(first)], self.sentences[self.sentence(stop - 1) + 1]
        left = min(self.size(opening, first) + context, self.size(low, first))
        right = min(self.size(stop, closing) + context, self.size(stop, high))
        spare = room - self.size(first, stop)
        left = min(left, max(spare // 2, spare - right))
        right = min(right, spare - left)
        return (
            bisect_left(self.before, self.before[first] - left),
            bisect_right(self.before, self.before[stop] + right) - 1,
        )

    def window(self, place: Place, markers: Sequence[tuple[int, int]] = ()) -> tuple[list[int], list[int]]:
        """A sequence's ids, and where each marker lies in it. A marker is (the word after it, its id)."""
        ids, found, word = [*self.tokenizer.prefix], [0] * len(markers), place[0]
        for number in sorted(range(len(markers)), key=lambda each: markers[each][0]):
            ids += self._tokens[self.before[word] : self.before[markers[number][0]]]
            word, found[number] = markers[number][0], len(ids)
            ids.append(markers[number][1])
        return ids + self._tokens[self.before[word] : self.before[place[1]]] + self.tokenizer.suffix, found


def assemble(
    windows: Sequence[list[int]],
    in_window: np.ndarray,
    table: np.ndarray,
    levitation: Levitation | None = None,
) -> Sequences:
    """Row `i` of `table` is a candidate to window `in_window[i]`, in rising order of windows.

    Its columns are as in `Candidates.table`, but with the tokens counted from the start of their window.
    """
    bounds = np.cumsum([0, *map(len, windows)])
    tokens = table[:, :-1] + bounds[in_window, None]
    is_picked = np.zeros(bounds[-1], bool)
    is_picked[tokens] = True
    picked_before = np.concatenate([[0], np.cumsum(is_picked)])
    among_picked = picked_before[tokens] - picked_before[bounds[in_window, None]]
    return Sequences(
        ids=np.fromiter(chain.from_iterable(windows), np.int32),
        bounds=bounds,
        outputs=np.where(is_picked, picked_before[:-1], NO_OUTPUT).astype(np.int32),
        candidates=Candidates(
            table=np.column_stack([among_picked, table[:, -1]]).astype(np.int32),
            bounds=np.searchsorted(in_window, np.arange(len(bounds))),
        ),
        levitation=levitation,
    )
