"""The source that a registered model carries: the parts of spansweep that predict, and its task's package."""

import ast
import importlib.util
import shutil
from importlib.metadata import entry_points
from pathlib import Path

from packaging.requirements import Requirement

from ..tasks.settings import ENTRY_POINTS, own_tasks

_SOURCE = Path(__file__).parents[1]
_PACKAGES = ("corpus", "scoring", "encoders", "tasks", "serving")
_MODULES = ("__init__.py", "errors.py", "wording.py", "setting.py")
_REQUIREMENTS = ("mlflow", "tokenizers", "numpy", "regex")
_TORCH = ("torch", "transformers")
_CARRIED = "tasks._carried"
_IGNORED = shutil.ignore_patterns("__pycache__")


def bundle_source(task: str, folder: Path, *, compact: bool = False) -> list[str]:
    """Write the source to a new folder. Gives the names of the distributions that it needs."""
    for package in _PACKAGES:
        shutil.copytree(_SOURCE / package, folder / package, ignore=_IGNORED)
    for module in _MODULES:
        shutil.copy(_SOURCE / module, folder)
    required = [*_REQUIREMENTS, *(["onnxruntime"] if compact else _TORCH)]
    if task in own_tasks():
        return required
    entry = entry_points(group=ENTRY_POINTS)[task]
    _carry(entry.module.partition(".")[0], folder)
    # There the task is found as the built-in ones are.
    (stub := folder / "tasks" / task).mkdir()
    (stub / "__init__.py").write_text(f"from ...{_CARRIED}.{entry.module} import SPEC\n")
    (stub / "task.py").write_text(f"from ...{_CARRIED}.{entry.module}.task import TASK\n")
    needs = map(Requirement, (entry.dist and entry.dist.requires) or ())
    own = [each.name for each in needs if not each.marker or each.marker.evaluate({"extra": ""})]
    return list(dict.fromkeys([*required, *(name for name in own if name not in ("spansweep", *_TORCH))]))


def _carry(package: str, folder: Path) -> None:
    """A model imports its source under a name of its own, so the package's imports must become relative."""
    spec, target = importlib.util.find_spec(package), folder.joinpath(*_CARRIED.split("."), package)
    for location in (spec and spec.submodule_search_locations) or ():
        shutil.copytree(location, target, ignore=_IGNORED, dirs_exist_ok=True)
    for path in target.rglob("*.py"):
        relative = _RelativeImports(package, level=len(path.relative_to(folder).parts))
        path.write_text(ast.unparse(relative.visit(ast.parse(path.read_bytes()))), encoding="utf-8")


class _RelativeImports(ast.NodeTransformer):
    def __init__(self, package: str, level: int) -> None:
        self._homes = {"spansweep": "." * level, package: f"{'.' * level}{_CARRIED}.{package}."}

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.level or not (module := self._relative(node.module or "")):
            return node
        return ast.parse(f"from {module} import {', '.join(map(ast.unparse, node.names))}").body[0]

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        lines = []
        for alias in node.names:
            top = alias.name.partition(".")[0]
            load = "__import__('importlib').import_module({!r}, __package__)".format
            if not (module := self._relative(alias.name)):
                lines.append(f"import {ast.unparse(alias)}")
            elif alias.asname:
                lines.append(f"{alias.asname} = {load(module)}")
            else:
                lines += [load(module), f"{top} = {load(self._relative(top))}"]
        return ast.parse("\n".join(lines)).body

    def _relative(self, module: str) -> str | None:
        top, _, rest = module.partition(".")
        if top not in self._homes:
            return None
        return self._homes[top] + rest if rest or top == "spansweep" else self._homes[top].removesuffix(".")
