"""From overrides and YAML files to a checked configuration, through Hydra."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Transformer
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..errors import InputError, first_line, suggestion
from ..search.method import method_class, method_names
from ..tasks.settings import task_packages
from .hydra import compose_files
from .schema import Config, check_config, flatten, is_key, unknown_key, usual_key, with_usual_keys

BUNDLED = Path(__file__).parents[1] / "conf"
# The files of this folder take the place of the defaults of the same names when the search is automatic.
_AUTO = "_auto"
# Hydra's grammar rejects ordinary paths such as `données (1).conll`, so these values are taken as typed.
_VERBATIM = ("data.", "model.", "registry.", "tracking.", "compress.student", "budget", "search.start_from")

OmegaConf.register_new_resolver("bundled", lambda name: str(BUNDLED / name), replace=True)


class Composer:
    """Reads the user's folder (`conf/` where they stand, unless they name one) before the bundled one."""

    def __init__(self, folder: Path | None = None, *, bundled_only: bool = False) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"--config-dir {folder} is not a folder")
        self._folders = [BUNDLED] if bundled_only else [(folder or Path("conf")).absolute(), BUNDLED]
        self._groups = sorted(path.name for path in BUNDLED.iterdir() if path.is_dir() and path.name != _AUTO)

    def load(self, overrides: Sequence[str]) -> Config:
        values = self._values(overrides)
        names_method = any(_split(each)[0] in ("search", "search.method") for each in overrides)
        search = values.get("search") or {}
        wants_auto = values.get("budget") is not None or search.get("start_from")
        if search.get("method") == "auto" or (
            wants_auto and not names_method and search.get("method") == "grid"
        ):
            values = self._values(
                [*(o for o in overrides if _split(o)[0] != "search"), "search=auto"], auto=True
            )
        return self._checked(values)

    def amend(self, stored: Config, overrides: Sequence[str]) -> Config:
        """The stored configuration, with only what these overrides set changed."""
        values, changes = stored.to_json(), self.changes(overrides)
        named = {_split(override)[0] for override in overrides}
        if "space.model" not in changes and named & {"model", "model.name"}:
            values["space"]["model"] = None
        if "search" in named:
            values["search"] = {}
        for key, value in changes.items():
            section, _, name = key.partition(".")
            values[section] = values.get(section, {}) | {name: value} if name else value
        return self._checked(values)

    def changes(self, overrides: Sequence[str]) -> dict[str, Any]:
        """What these overrides set, by dotted key. The values are not yet checked."""
        new, default = flatten(self._values(overrides)), flatten(self._values([]))
        named = {_split(override)[0] for override in overrides}
        return {
            key: value
            for key, value in new.items()
            if named & {key, key.partition(".")[0]} or value != default.get(key)
        }

    def _values(self, overrides: Sequence[str], *, auto: bool = False) -> dict[str, Any]:
        settings = [each for override in overrides for each in self._expanded(*_split(override))]
        choices = [f"{key}={value}" for key, value in settings if key in self._groups]
        assigned = {key: _value(key, value) for key, value in settings if key not in self._groups}
        for key in (each for each in assigned if not is_key(each)):
            raise unknown_key(key, self._groups)
        try:
            folders = [each for own in self._folders for each in [*[own / _AUTO] * auto, own]]
            files = cast(dict[str, Any], OmegaConf.to_container(compose_files(folders, choices)))
            composed = OmegaConf.create(with_usual_keys(files))
            for key, value in assigned.items():
                OmegaConf.update(composed, key, value, merge=False)
            return cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True))
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            raise InputError(f"cannot compose the configuration: {' '.join(str(error).split())}") from error

    def _checked(self, values: dict[str, Any]) -> Config:
        if "experiment" in values:
            raise InputError("an experiment's YAML file needs the line `# @package _global_` at its top")
        return check_config(values, self._encoder)

    def _encoder(self, name: str) -> str:
        """On the `model` axis, a preset stands for its encoder."""
        preset = self._options("model").get(name)
        return str(cast(Any, OmegaConf.load(preset)).get("name", name)) if preset else name

    def _expanded(self, key: str, option: str) -> list[tuple[str, str]]:
        """A task or a method from another package has no YAML file, and is chosen like those that do."""
        if key not in self._groups or option in (options := list(self._options(key))):
            return [(key, option)]
        options += {"task": task_packages, "search": method_names}.get(key, list)()
        if option not in options:
            hint = "; for any other encoder use model.name=" if key == "model" else ""
            message = f"{key}={option} is unknown; {suggestion(option, set(options))}{hint}"
            raise InputError(message.replace("?; f", "? F"))
        if key == "task":
            return [("task", "entities"), ("task.name", option)]
        return [("search", "tpe" if method_class(option).samples else "grid"), ("search.method", option)]

    def _options(self, group: str) -> dict[str, Path]:
        return {path.stem: path for folder in self._folders[::-1] for path in (folder / group).glob("*.yaml")}


def _split(override: str) -> tuple[str, str]:
    key, equals, value = override.partition("=")
    if not equals:
        raise InputError(f"expected KEY=VALUE, not {override}")
    return usual_key(key.lstrip("+")), value


def _value(key: str, text: str) -> Any:
    if text.startswith('{"'):  # a conditional axis as JSON, whose keys may be any path
        return text
    if key.startswith(_VERBATIM):
        if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
            text = text[1:-1]
        return None if text == "null" else text.replace("${", r"\${")
    try:
        parsed = OverridesParser.create().parse_override(f"{key.replace(' ', '_')}={text}")
    except HydraException as error:
        raise InputError(f"{key}={text}: {first_line(error)}") from error
    if parsed.is_discrete_sweep():
        # `space.lr=1e-4,5e-4`, as for Hydra's multirun.
        return list(parsed.sweep_iterator(Transformer.encode))
    if parsed.is_sweep_override():
        raise InputError(f"{key}={text}: write a range as low..high")
    # OmegaConf would refuse some keys of a conditional axis, such as null.
    return json.dumps(value) if isinstance(value := parsed.value(), dict) and value else value
