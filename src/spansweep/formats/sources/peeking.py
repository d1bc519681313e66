"""Look at the start of a stream, and then read it from the start."""

import gzip
import io
from typing import IO, Any

HEAD_BYTES = 2**20


def peeked(file: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """The start of a file, and the file with that still to be read."""
    head = file.read(HEAD_BYTES)
    if isinstance(file, gzip.GzipFile) or not file.seekable():
        return head, io.BufferedReader(_Rejoined(head, file))
    file.seek(-len(head), io.SEEK_CUR)
    return head, file


class _Rejoined(io.RawIOBase):
    """A pipe cannot be wound back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or int(self._rest.readinto(buffer))  # type: ignore[attr-defined]
