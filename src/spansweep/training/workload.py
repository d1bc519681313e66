"""The tokenised data of a sweep, for one variant."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Self

from ..corpus.document import Document
from ..corpus.mentions import swap_mentions
from ..encoders.loading import Pretrained
from ..encoders.tokens import WordTokenizer
from ..errors import InputError
from ..tasks.task import Component, Examples, Task
from ..tasks.warm_start import TrainedHead, find_trained_heads
from .config import TrainSettings, TrialConfig

# Versions of the training texts are tokenised beforehand. A large corpus has few epochs, and needs few.
_MOST_VERSIONS = 16
_MOST_SWAPPED_TEXTS = 20_000


@dataclass(frozen=True, kw_only=True)
class Workload:
    """All that a worker needs to train any point of a variant. A sweep makes it once."""

    task: Task
    auxiliaries: Sequence[Component]
    encoder: Pretrained
    settings: TrainSettings
    max_length: int
    # For each of `components`.
    train: Sequence[Examples]
    # For each of `components`, where the sequences of each version of the texts start. Epochs take the
    # versions in turn, and there is only one unless mentions are swapped.
    versions: Sequence[Sequence[int]]
    # For each of the task's own components.
    validation: Sequence[Examples]
    gold: Sequence[Document]
    # The heads of `encoder` that components start from, by the component's number.
    trained_heads: Mapping[int, TrainedHead]

    @classmethod
    def build(
        cls,
        task: Task,
        encoder: Pretrained,
        settings: TrainSettings,
        max_length: int,
        train: Sequence[Document],
        validation: Sequence[Document],
        auxiliaries: Iterable[tuple[Component, Sequence[Document]]] = (),
        mention_swap: float = 0,
    ) -> Self:
        tokenizer = task.tokenizer(encoder.folder, max_length)
        versions = _swapped_versions(train, mention_swap) if mention_swap else [train]
        sources = [
            *((component, versions) for component in task.components),
            *((component, [documents]) for component, documents in auxiliaries),
        ]
        examples, starts = zip(*(_encode(*source, tokenizer) for source in sources), strict=True)
        if not all(len(each.sequences) for each in examples):
            raise InputError(
                f"the {len(train)} training texts give task={task.name} nothing to learn from within "
                f"train.max_length={max_length}; give more texts, or allow more tokens"
            )
        return cls(
            task=task,
            auxiliaries=[component for component, _ in sources[len(task.components) :]],
            encoder=encoder,
            settings=settings,
            max_length=max_length,
            train=examples,
            versions=starts,
            validation=[component.encode(validation, tokenizer) for component in task.components],
            gold=validation,
            trained_heads=find_trained_heads(task, encoder.folder),
        )

    @property
    def components(self) -> list[Component]:
        return [*self.task.components, *self.auxiliaries]

    def epoch_sequences(self, component: int, epoch: int) -> range:
        """The numbers of the training sequences of an epoch, counted from 1."""
        bounds = [*self.versions[component], len(self.train[component].sequences)]
        version = (epoch - 1) % (len(bounds) - 1)
        return range(bounds[version], bounds[version + 1])


def _swapped_versions(train: Sequence[Document], share: float) -> list[Sequence[Document]]:
    count = min(_MOST_VERSIONS, max(2, _MOST_SWAPPED_TEXTS // len(train)))
    return [swap_mentions(train, share, seed) for seed in range(count)]


def _encode(
    component: Component, versions: Sequence[Sequence[Document]], tokenizer: WordTokenizer
) -> tuple[Examples, list[int]]:
    """The examples of all the versions, and where each one's sequences start."""
    texts = [component.training_examples(version) for version in versions]
    examples = component.encode(list(chain.from_iterable(texts)), tokenizer)
    sizes = (len(component.encode(own, tokenizer).sequences) for own in texts[:-1])
    return examples, [0, *accumulate(sizes)]


# Gives the workload of a trial's variant. A range of window lengths has too many to make beforehand.
Workloads = Callable[[TrialConfig], Workload]
