"""Where sentences begin. It goes by words alone, so that spacing makes no difference."""

import re
from collections.abc import Sequence

_ENDS = frozenset(".!?")
_UNSPACED_ENDS = frozenset("。！？")
_CLOSERS = frozenset("\"'”’)]）」』》")
_SHORT_FORM = re.compile(
    r"[^\W\d]|al|cf|cl|co|corp|dept|dr|eq|figs?|inc|jr|ltd|mr|mrs|ms|mt|no|prof|pty|sec|sr|st|vs", re.I
)


def sentence_starts(words: Sequence[str]) -> list[int]:
    """The first word of each sentence. In doubt it does not cut, as after an initial."""
    starts = [0] if words else []
    for index, word in enumerate(words):
        if word not in _ENDS and word not in _UNSPACED_ENDS:
            continue
        following = index + 1
        while following < len(words) and words[following] in _CLOSERS:
            following += 1
        if following == len(words) or words[following] in _UNSPACED_ENDS:
            continue
        shortened = word == "." and index and _SHORT_FORM.fullmatch(words[index - 1])
        if word in _UNSPACED_ENDS or (words[following][0].isupper() and not shortened):
            starts.append(following)
    return starts
