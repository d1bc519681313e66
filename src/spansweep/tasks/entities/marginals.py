"""A conditional random field's marginals in NumPy, for a compact model. `CrfHead` has them in torch."""

import numpy as np


def marginal_logits(emissions: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """For each word of one window and each tag, the log of the summed scores of the paths through it."""
    return _messages(emissions, transitions) + emissions + _messages(emissions[::-1], transitions.T)[::-1]


def _messages(emissions: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    messages = np.zeros_like(emissions)
    for word in range(1, len(emissions)):
        messages[word] = np.logaddexp.reduce(
            (messages[word - 1] + emissions[word - 1])[:, None] + transitions
        )
    return messages
