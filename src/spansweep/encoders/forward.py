"""An encoder's forward passes: transformers' own, and the packed one where it is shown to be right."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import first_line
from .loading import first_position, max_tokens
from .packed.attention import collect
from .packed.bert import albert, bert, distilbert
from .packed.deberta import bucketed, deberta
from .packed.modernbert import modernbert
from .packing import Batch, pack
from .sequences import Sequences

# From a transformers base model and a batch to the vectors of the batch's picked tokens.
# Given a list as well, it appends their vectors after each layer but the last.
Forward = Callable[..., Tensor]

PACKED: dict[str, Forward] = {
    "albert": albert,
    "bert": bert,
    "camembert": bert,
    "deberta-v2": deberta,
    "distilbert": distilbert,
    "electra": bert,
    "modernbert": modernbert,
    "roberta": bert,
    "xlm-roberta": bert,
}


def standard_forward(base: Any, batch: Batch, earlier: list[Tensor] | None = None) -> Tensor:
    """transformers' own forward pass, on each length group."""
    padding = getattr(base.config, "pad_token_id", None) or 0
    groups = []
    for number, ids in enumerate(batch.by_group(batch.ids[batch.token_of_slot])):
        ids = ids.masked_fill(~batch.masks[number], padding)
        if batch.shape.levitated:
            output = levitated(base, ids, batch, number, output_hidden_states=earlier is not None)
        else:
            # A GPU's groups are rounded up, which could pass the end of the position table.
            own = slice(max_tokens(base))
            mask = batch.masks[number][:, own].long()
            output = base(ids[:, own], attention_mask=mask, output_hidden_states=earlier is not None)
        hidden = output[0][:, :, None] if earlier is None else torch.stack(output.hidden_states[1:], 2)
        groups.append(torch.nn.functional.pad(hidden, (0, 0, 0, 0, 0, ids.shape[1] - hidden.shape[1])))
    *before, last = collect(groups, batch).index_select(0, batch.picked).unbind(1)
    if earlier is not None:
        earlier += before
    return last


def levitated(base: Any, ids: Tensor, batch: Batch, group: int, **options: bool) -> Any:
    """With a position for each token and a mask for each query, which two architectures take otherwise."""
    positions = batch.by_group(batch.positions[batch.token_of_slot])[group] + first_position(base)
    mask: Any = batch.visible[group][:, None]
    if base.config.model_type == "deberta-v2":
        distances = bucketed(base.encoder, batch.distances[group])
        return base.encoder(base.embeddings(ids, position_ids=positions), mask[:, 0], relative_pos=distances)
    if base.config.model_type == "modernbert":
        near = batch.within(group, base.config.local_attention // 2)
        mask = {"full_attention": mask, "sliding_attention": near[:, None]}
    return base(ids, attention_mask=mask, position_ids=positions, **options)


def why_not_packed(base: Any) -> str | None:
    """None if the packed pass matches transformers' on a probe. `base` is on the CPU, in eval mode."""
    if (kind := base.config.model_type) not in PACKED:
        return f"{kind} has no packed forward pass"
    ids = np.random.default_rng(0).integers(5, base.config.vocab_size, 24).tolist()
    probe = Sequences.of(ids=ids, bounds=[0, 13, 21, 24], picked=range(24))
    batch = pack(probe, np.arange(3), torch.device("cpu"))
    with torch.no_grad():
        expected = standard_forward(base, batch)
        try:
            agrees = torch.allclose(PACKED[kind](base, batch), expected, rtol=1e-3, atol=1e-3)
        # The packed passes go by transformers' names for submodules, which a release may change.
        except Exception as error:
            return f"the packed forward pass raised {type(error).__name__}: {first_line(error)}"
    return None if agrees else "the packed forward pass differs from transformers' own on this model"
