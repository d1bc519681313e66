"""The options of `spansweep serve`. This imports nothing, so that help comes at once."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    host: str = "127.0.0.1"
    port: int = 5001
    workers: int = 1
    # Of each worker. None divides the cores among the workers.
    threads: int | None = None
    device: str | None = None
    max_body_mb: float = 16
    max_queue: int = 1024
    timeout: float = 60
    poll: float = 5

    @property
    def max_body_bytes(self) -> int:
        return round(self.max_body_mb * 2**20)
