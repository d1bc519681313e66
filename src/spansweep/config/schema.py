"""The typed schema that conf/ fills."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from typing import Any

from pydantic import InstanceOf, TypeAdapter, ValidationError

from ..cluster.settings import ClusterSettings
from ..corpus.settings import DataSettings, as_list
from ..encoders.settings import AUTO, ModelSettings
from ..errors import InputError, require, suggestion
from ..scoring.measure import Measure
from ..search.axes import validation_error
from ..search.budget import parse_budget
from ..search.finalists import FinalistSettings
from ..search.method import SearchSettings
from ..search.space import Space
from ..selection.compact.settings import CompressSettings
from ..selection.settings import GateSettings, SelectSettings
from ..setting import Setting, check_limits, setting, settings_of
from ..tasks.settings import TaskSettings, task_packages, task_spec
from ..tracking.settings import CheckpointSettings, RegistrySettings, TrackingSettings
from ..training.config import TrainSettings, TrialConfig

MAX_POINTS = 100_000
_TRIAL_GROUPS = ("space", "train", "task")


@dataclass(frozen=True, kw_only=True)
class Config:
    """`space` holds every setting of a trial, whichever group its key names."""

    task: TaskSettings
    data: DataSettings
    model: ModelSettings
    space: InstanceOf[Space]
    search: SearchSettings
    train: TrainSettings
    cluster: ClusterSettings
    tracking: TrackingSettings
    select: SelectSettings
    gate: GateSettings
    budget: str | None = setting(
        None, "The time that the whole command may take, such as `10m` or `1h30m`. It selects `search=auto`."
    )
    seed: int = setting(
        0, "Fixes the head's first weights, the order of the data and dropout.", at_least=0, below=2**32
    )
    finalists: FinalistSettings
    checkpoints: CheckpointSettings
    registry: RegistrySettings
    compress: CompressSettings = field(default_factory=CompressSettings)

    def __post_init__(self) -> None:
        check_limits(self, "")
        if not (self.space.is_unset("auxiliary_weight") or self.task.auxiliaries or self.data.auxiliary):
            raise InputError(
                "space.auxiliary_weight has nothing to weigh; give task.auxiliary or data.auxiliary"
            )
        if not self.budget_seconds and self.search.needs_budget:
            raise InputError(f"search={self.search.method} needs a time, such as budget=10m")
        if self.budget and self.compress.student:
            raise InputError("a budget does not cover compress.student; run spansweep compress afterwards")
        if AUTO in self.space.values("model") and not (self.space.picks_encoder and self.search.needs_budget):
            raise InputError(f"only search=auto picks an encoder; name one in place of {AUTO}")
        if not self.search.samples:
            object.__setattr__(self, "space", self.space.listed(self.search.range_values))
            size = int(self.space.size)
            require(size <= MAX_POINTS, "space", f"at most {MAX_POINTS:,} points", f"{size:,}")

    @property
    def budget_seconds(self) -> float | None:
        return None if self.budget is None else parse_budget(self.budget)

    @property
    def measure(self) -> Measure:
        return replace(self.task.spec.measure, symmetric=tuple(as_list(self.data.symmetric)))

    @property
    def max_length(self) -> int:
        """The shortest window of any trial, which the audit measures texts against."""
        return int(min(self.space.values("max_length")))

    @property
    def inference_device(self) -> str:
        """For selection and the gate. Those may run where there is no GPU, whatever the trials had."""
        return "cpu" if self.train.device == "cpu" or self.cluster.gpus == 0 else "auto"

    @property
    def encoders(self) -> list[ModelSettings]:
        """Those that are named. There is none if the search picks its own."""
        return [self.encoder(name) for name in self.space.values("model") if name != AUTO]

    def encoder(self, name: str) -> ModelSettings:
        return self.model if name == self.model.name else ModelSettings(name=name)

    def to_json(self) -> dict[str, Any]:
        sections = {name: each for name, each in vars(self).items() if name != "space"}
        values: dict[str, Any] = {
            name: each if name in settings_of(Config) else asdict(each) for name, each in sections.items()
        } | {"space": {}}
        for name, axis in self.space.to_json().items():
            group = self.space.settings[name].group
            is_one = group != "space" and isinstance(axis, list) and len(axis) == 1
            values[group][name] = axis[0] if is_one else axis
        return values


def check_config(given: Mapping[str, Any], presets: Callable[[str], str] = str) -> Config:
    """`presets` gives the encoder that a name on the `model` axis stands for."""
    values = with_usual_keys(given)
    axes = {
        name: values[group].pop(name)
        for group in _TRIAL_GROUPS
        for name in list(values[group])
        if _trial_setting(f"{group}.{name}")
    }
    for name in values["space"]:
        raise unknown_key(f"space.{name}")
    task, model = (
        _validated(TaskSettings, values["task"], "task"),
        _validated(ModelSettings, values.get("model"), "model"),
    )
    for name in axes.keys() - settings_of(TrialConfig).keys() - task.spec.declared.keys():
        # A sweep of format 1 lists every task's settings.
        if axes[name] not in (None, [None]):
            raise InputError(f"{usual_key(f'task.{name}')} has no meaning for task={task.name}")
    space = Space.parse(axes, task.spec, lambda name: presets(str(name)) if name else model.name)
    config = _validated(Config, values | {"space": space})
    student = config.compress.student
    return replace(config, compress=replace(config.compress, student=presets(student))) if student else config


def usual_key(key: str) -> str:
    """A trial's setting answers to several keys, such as `train.lr` for `space.lr`."""
    return found.key if (found := _trial_setting(key)) else key


def with_usual_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy. Where a setting has two keys, the usual one is a preset's, and gives way to the user's."""
    copied = {name: dict(each) if isinstance(each, dict) else each for name, each in values.items()}
    for group in _TRIAL_GROUPS:
        require(isinstance(copied.setdefault(group, {}), dict), group, "a group of settings", copied[group])
    for key in flatten(values):
        if (usual := usual_key(key)) != key:
            group, name = key.split(".")
            copied[usual.partition(".")[0]][name] = copied[group].pop(name)
    return copied


def declared_settings() -> Iterator[tuple[str, Setting]]:
    """Every key, those of all installed tasks included."""
    tasks = [task_spec(name).declared for name in task_packages()]
    trial = {each.key: each for own in (settings_of(TrialConfig), *tasks) for each in own.values()}
    for section in fields(Config):
        if section.name in settings_of(Config):
            yield section.name, settings_of(Config)[section.name]
        elif is_dataclass(section.type):
            yield from ((f"{section.name}.{name}", each) for name, each in settings_of(section.type).items())
        yield from ((key, each) for key, each in trial.items() if each.group == section.name)


def is_key(key: str) -> bool:
    return bool(_trial_setting(key)) or key in dict(declared_settings())


def unknown_key(key: str, groups: Sequence[str] = ()) -> InputError:
    # The right name under the wrong section, such as train.workers, is the commonest slip.
    keys = list(dict(declared_settings()))
    elsewhere = [known for known in keys if known.rpartition(".")[2] == key.rpartition(".")[2]]
    hint = f"did you mean {elsewhere[0]}?" if elsewhere else suggestion(key, [*keys, *groups])
    return InputError(f"{key} is not a setting; {hint if hint.endswith('?') else 'see: spansweep settings'}")


def flatten(values: Mapping[str, Any]) -> dict[str, Any]:
    """Nested values by dotted key."""
    flat: dict[str, Any] = {}
    for name, section in values.items():
        is_group = isinstance(section, dict)
        flat |= {f"{name}.{key}": value for key, value in section.items()} if is_group else {name: section}
    return flat


def _trial_setting(key: str) -> Setting | None:
    group, _, name = key.partition(".")
    if group not in _TRIAL_GROUPS and key != "data.fraction":
        return None
    if name in settings_of(TrialConfig) or name in {*settings_of(TaskSettings), *settings_of(TrainSettings)}:
        return settings_of(TrialConfig).get(name)
    return next(filter(None, (task_spec(task).declared.get(name) for task in task_packages())), None)


def _validated(section: Any, values: Any, *prefix: str) -> Any:
    try:
        return TypeAdapter(section).validate_python(values, extra="forbid")
    except ValidationError as error:
        # A misspelt key also leaves a key missing, and is the better message.
        problem = min(error.errors(), key=lambda each: each["type"] != "unexpected_keyword_argument")
        key = ".".join([*prefix, *(part for part in problem["loc"] if isinstance(part, str))][:2])
        if problem["type"] == "unexpected_keyword_argument":
            raise unknown_key(key) from None
        if problem["type"] == "missing":
            raise InputError(f"{key} is not set") from None
        raise validation_error(key, problem) from None
