"""The `compress` settings."""

from dataclasses import dataclass
from typing import Literal

from ...errors import InputError
from ...setting import check_limits, setting


@dataclass(frozen=True, kw_only=True)
class CompressSettings:
    enabled: bool = setting(
        False, "Makes `run` and the pipeline compress a new champion. `compress.student` does so too."
    )
    student: str | None = setting(
        None, "A smaller encoder to distil the champion into first, as a preset, a name or a folder."
    )
    teacher: Literal["champion", "ensemble"] = setting(
        "champion", "`ensemble` averages the best runs of the champion's sweep to teach the student."
    )
    epochs: int | None = setting(
        None, "The student's epochs. Unless it is set, 3 to 30, for about 3,000 steps.", at_least=1
    )
    lr: float | None = setting(
        None, "The student's peak learning rate. Unless it is set, 0.1 over its hidden size.", above=0
    )
    # The upper limit is what keeps a ruined model out, whatever the settings.
    max_loss: float | None = setting(
        None,
        "The most test F1 that a compact copy may lose. Unless it is set, 0.01, or 0.02 with a student.",
        at_least=0,
        at_most=0.2,
    )

    def __post_init__(self) -> None:
        check_limits(self, "compress.")
        given = {"teacher": self.teacher != "champion", "epochs": self.epochs, "lr": self.lr}
        for name in (name for name, value in given.items() if value and not self.student):
            raise InputError(f"compress.{name} is for a student; add compress.student=minilm or the like")

    @property
    def is_wanted(self) -> bool:
        return self.enabled or bool(self.student)

    @property
    def allowed_loss(self) -> float:
        return (0.02 if self.student else 0.01) if self.max_loss is None else self.max_loss
