"""Find a pretrained encoder's files, and load them.

Each function imports torch and transformers itself, since a compact model runs where neither is installed.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, first_line
from .files import encoder_files
from .settings import ModelSettings

if TYPE_CHECKING:
    from transformers import PreTrainedModel


@dataclass(frozen=True, kw_only=True)
class Pretrained:
    """An encoder on this disk. `revision` is its hub commit, or a digest of a local folder's files."""

    name: str
    folder: Path
    revision: str


def fetch(model: ModelSettings) -> Pretrained:
    """Download the encoder unless it is a local folder or already cached."""
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils.hub import cached_file

    folder = Path(model.name).expanduser()
    if folder.is_dir():
        revision = _digest(encoder_files(folder, model.name))
        return Pretrained(name=model.name, folder=folder.resolve(), revision=revision)
    with _explained(f"model.name={model.name} is not a folder, and the Hugging Face Hub did not give it"):
        folder = Path(str(cached_file(model.name, "config.json", revision=model.revision))).parent
        AutoTokenizer.from_pretrained(model.name, revision=model.revision, trust_remote_code=False)
        if not any(folder.glob("model.safetensors")):
            # transformers knows which of a repository's weight files it needs.
            AutoModel.from_pretrained(model.name, revision=model.revision, trust_remote_code=False)
    return Pretrained(name=model.name, folder=folder, revision=folder.name)


def load_tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    with _explained(f"cannot load a tokenizer from {folder}"):
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Given no vocabulary file, transformers builds a tokenizer that reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{folder} holds no tokenizer files; save the tokenizer beside the model")
    if not tokenizer.is_fast:
        raise InputError(f"{folder}: spansweep needs a tokenizer that the `tokenizers` library can run")
    return tokenizer


def load_config(folder: Path, **changes: Any) -> Any:
    from transformers import AutoConfig

    with _explained(f"cannot load a model from {folder}"):
        return AutoConfig.from_pretrained(folder, trust_remote_code=False, **changes)


def load_model(auto_class: Any, folder: Path, **config: Any) -> "PreTrainedModel":
    """The model in 32-bit floats. Weights that the files lack start the same on every load."""
    import torch

    with _explained(f"cannot load a model from {folder}"), torch.random.fork_rng(devices=[]), _unreported():
        torch.manual_seed(0)
        model, report = auto_class.from_pretrained(
            folder,
            config=load_config(folder, **config),
            dtype=torch.float32,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            trust_remote_code=False,
        )
    untrained = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    if lost := sorted(n for n in untrained if n.startswith(model.base_model_prefix) and "pooler" not in n):
        raise InputError(
            f"{folder}: {len(lost)} weights are missing or do not fit config.json, such as {lost[0]}"
        )
    return model


def is_token_classifier(config: Any) -> bool:
    """Whether its weights include a trained head. Any encoder loads as one, with a random head."""
    return any(each.endswith("ForTokenClassification") for each in config.architectures or ())


def max_tokens(model: "PreTrainedModel") -> int | None:
    """The longest input that the model's position table covers."""
    positions = getattr(model.config, "max_position_embeddings", None)
    return None if positions is None else positions - first_position(model.base_model)


def first_position(base: Any) -> int:
    """RoBERTa and its relatives number positions from after the padding index."""
    padding_index = getattr(getattr(base, "embeddings", None), "padding_idx", None)
    return 0 if padding_index is None else padding_index + 1


def silence_transformers() -> None:
    """Turn off the load reports and progress bars. `load_model` checks what those reports say."""
    with suppress(ImportError):
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()


@contextmanager
def _unreported() -> Iterator[None]:
    """The load report would call a head missing that a checkpoint keeps elsewhere, and alarm a deploy job."""
    import transformers

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{problem}: {first_line(error)}") from error


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        if path.suffix in {".json", ".safetensors", ".bin", ".model"} or path.name == "vocab.txt":
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
