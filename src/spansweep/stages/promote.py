"""A sweep's winner to a registered version, and to champion if it earns that."""

import shlex
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from ..config.schema import Config
from ..config.stored import config_of
from ..corpus.document import Document
from ..corpus.splits import SPLITS, Splits
from ..encoders.loading import silence_transformers
from ..errors import InputError, RunError
from ..selection import checks
from ..selection.base_models import inherited_texts
from ..selection.copies import Origin
from ..selection.gate import GateResult, review_checks, run_gate
from ..selection.history import open_model
from ..selection.results import Check, Decision, GateOutcome, Selection, read_decision, write_decision
from ..selection.settings import GateSettings
from ..selection.versions import earlier_decisions, read_card, read_winner, register, rolled_back_twin
from ..serving.latency import median_latency_ms
from ..tracking.datasets import load_splits, scored_validation
from ..tracking.registry import LoadedModel, RegisteredModel
from ..tracking.settings import RegistrySettings
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun, user_name
from .select import select


def promote(store: Store, sweep_id: str, *, force: bool = False, config: Config | None = None) -> Decision:
    """`config` gives the registry and gate settings, where they differ from the sweep's."""
    config = config or config_of(SweepRun(store, sweep_id))
    return _of_sweep(store, sweep_id, config).decide(force=force)


def promote_copy(
    model: RegisteredModel, version: int, gate: GateSettings, *, force: bool = False, approved: bool = False
) -> Decision:
    """A copied version has no sweep here, and is judged by its card and its dataset."""
    copy = model.version(version)
    origin = Origin.of(copy)
    assert copy.dataset_id
    promotion = _Promotion(
        model=model,
        winner=read_winner(model, version),
        task=read_card(model, version)["task"],
        splits=_splits(model.store, copy.dataset_id, origin.sweep_format),
        precision=origin.precision,
        gate=gate,
        device="auto",
        run=None,
        override="run the same copy with --force",
        objections=origin.objections,
    )
    return promotion.judge(version, force=force, approved=approved)


def approve(store: Store, name: str, version: int | None = None) -> Decision:
    """Confirm a waiting version, by default the challenger. It is judged again: the champion may be new."""
    model = open_model(store, name)
    number = version or model.alias("challenger")
    waiting = model.version(number) if number and number in model.versions() else None
    if not (waiting and waiting.sweep_id and waiting.decision == "awaiting approval"):
        which = f"{name} version {number} is not" if number else f"no version of {name} is"
        raise InputError(f"{which} awaiting approval; see: spansweep history {shlex.quote(name)}")
    sweep_id, gate = waiting.sweep_id, GateSettings(**waiting.gate)
    if waiting.copied_from:
        return promote_copy(model, waiting.number, gate, approved=True)
    config = replace(config_of(SweepRun(store, sweep_id)), gate=gate, registry=RegistrySettings(name=name))
    promotion = _of_sweep(store, sweep_id, config)
    if promotion.winner.run_ids != waiting.run_ids:
        raise InputError(f"sweep {sweep_id} has had a new winner since version {number}; promote it again")
    return promotion.decide(approved=True)


def _of_sweep(store: Store, sweep_id: str, config: Config) -> _Promotion:
    name = store.location.model_name(config.registry.name, config.task.name)
    winner, run = select(store, sweep_id), SweepRun(store, sweep_id)
    return _Promotion(
        model=RegisteredModel(store, name),
        winner=winner,
        task=config.task.name,
        splits=_splits(store, run.dataset_id, run.format),
        precision=run.precision,
        gate=config.gate,
        device=config.inference_device,
        run=run,
        override=shlex.join(["spansweep", "promote", run.id, f"registry.name={name}", "--force"]),
        objections=[],
    )


def _splits(store: Store, dataset_id: str, sweep_format: int) -> Splits:
    validation = scored_validation(store, dataset_id, sweep_format)
    return load_splits(store, dataset_id, *SPLITS) | {"validation": validation}


@dataclass(frozen=True, kw_only=True)
class _Promotion:
    model: RegisteredModel
    winner: Selection
    task: str
    splits: Splits
    # That of training.
    precision: str
    gate: GateSettings
    device: str
    # The sweep's, which keeps the decision. A copy has none.
    run: SweepRun | None
    # How to force it past the gate.
    override: str
    # Conditions that it has failed before it is judged.
    objections: list[Check]

    def __post_init__(self) -> None:
        silence_transformers()

    def decide(self, *, force: bool = False, approved: bool = False) -> Decision:
        assert self.run
        model, measure = self.model, self.winner.measure
        if self.winner.validation["f1"] == 0:
            reason = f"The best trial found no {measure.one} on validation."
            decision = self._decision(
                "not registered", reason, "Try more epochs or a higher learning rate.", None
            )
            write_decision(self.run, decision)
            return decision
        version = register(
            model,
            self.run,
            self.winner,
            self.task,
            self.splits,
            inherited=inherited_texts(self.run),
            device=self.device,
        )
        return self.judge(version, force=force, approved=approved)

    def judge(self, version: int, *, force: bool, approved: bool) -> Decision:
        model, measure, candidate = self.model, self.winner.measure, None
        # Judging is slow and holds no lock. If another promotion ends first, judge again.
        while True:
            with model.lock():
                champion = model.alias("champion")
                if champion == version:
                    return self._already_champion(version)
            candidate = candidate or self._reloaded(version)
            result = GateResult()
            if champion:
                result = run_gate(model, version, candidate, champion, self.splits, self.gate, measure)
            found = [*self.objections, *result.checks, checks.floor(self.winner.test.f1, self.gate)]
            found += review_checks(model, version, candidate, self.splits["test"], self.gate, measure)
            if budget := self.gate.max_latency_ms:
                milliseconds = median_latency_ms(candidate.predict, self.splits["test"])
                found.append(checks.latency(milliseconds, budget, ensemble=len(self.winner.run_ids) > 1))
            with model.lock():
                if model.alias("champion") == champion:
                    found.append(checks.not_rolled_back(version, rolled_back_twin(model, version)))
                    outcome, reason, next_step = self._conclude(
                        version, found, force=force, approved=approved
                    )
                    reason = " ".join([reason, *self.winner.caveats])
                    decision = replace(
                        self._decision(outcome, reason, next_step, version),
                        comparison=result.comparison,
                        champion_texts=result.champion_texts,
                        checks=found,
                    )
                    return self._enact(decision, result)

    def _reloaded(self, version: int) -> LoadedModel:
        """The version as a deploy job would get it, shown to be the model that was trained."""
        candidate, validation = self.model.load(version, device=self.device), self.splits["validation"]
        measure, predicted = self.winner.measure, candidate.predict(validation)
        logged, reproduced = self.winner.validation["f1"], measure.score(validation, predicted).f1
        labels = sum(found + gold for _, found, gold in measure.count_matches(validation, predicted))
        if checks.reproduces(logged, reproduced, labels, self.precision):
            return candidate
        reason = (
            f"Loaded again, it scores F1 {reproduced:.4f} on validation, where its trial logged {logged:.4f}."
        )
        remedy = "Promote with the package versions that the sweep ran with, or sweep again."
        with self.model.lock():
            self.model.record(version, "broken", reason)
            self.model.describe()
            self._keep(self._decision("broken", reason, remedy, version))
        raise RunError(f"{self.model.name} version {version} is not promoted. {reason} {remedy}")

    def _conclude(
        self, version: int, found: list[Check], *, force: bool, approved: bool
    ) -> tuple[GateOutcome, str, str]:
        name = self.model.name
        if failed := [check for check in found if not check.passed]:
            reason = " ".join(check.finding for check in failed)
            if force:
                return "forced", f"Forced past the gate, which said: {reason}", ""
            return (
                "declined",
                reason,
                " ".join([*(check.remedy for check in failed), f"To override: {self.override}"]),
            )
        findings = {check.name: check.finding for check in found}
        reason = findings.get("lead", f"There was no earlier champion. {findings['floor']}")
        if approved:
            return "approved", reason, ""
        if not (self.gate.approval or self.model.requires_approval):
            return "promoted", reason, ""
        if force:
            return "forced", f"Forced without approval. {reason}", ""
        command = shlex.join(["spansweep", "approve", name, str(version)])
        return (
            "awaiting approval",
            f"It passed the gate, and needs approval. {reason}",
            f"Read the report, then run: {command}",
        )

    def _enact(self, decision: Decision, result: GateResult) -> Decision:
        assert decision.version
        self.model.record_gate(
            decision.version,
            decision.outcome,
            decision.reason,
            gate=asdict(self.gate),
            unbeaten=result.unbeaten if decision.promoted else None,
        )
        if decision.promoted:
            self.model.set_champion(decision.version)
        else:
            self.model.set_challenger(decision.version)
        self._keep(decision, result.predictions)
        return decision

    def _keep(self, decision: Decision, predictions: list[Document] | None = None) -> None:
        if self.run:
            write_decision(self.run, decision, predictions)

    def _already_champion(self, version: int) -> Decision:
        reason = "It is the champion already."
        stored = self.run and read_decision(SweepRun(self.run.store, self.run.id))
        if stored and stored.promoted and (stored.name, stored.version) == (self.model.name, version):
            return replace(stored, reason=reason)
        decision = replace(self._decision("promoted", reason, "", version), champion_version=None)
        self._keep(decision)
        return decision

    def _decision(self, outcome: GateOutcome, reason: str, next_step: str, version: int | None) -> Decision:
        return Decision(
            promoted=outcome in {"promoted", "approved", "forced"},
            outcome=outcome,
            reason=reason,
            next_step=next_step,
            name=self.model.name,
            version=version,
            run_id=self.winner.run_id,
            champion_version=self.model.alias("champion") if version else None,
            comparison=None,
            checks=[],
            earlier_decisions=earlier_decisions(self.model, version, self.splits["test"]) if version else 0,
            settings=self.gate,
            decided_by=user_name(),
            decided_at=datetime.now(UTC).isoformat(timespec="seconds"),
            members=self.winner.run_ids if len(self.winner.run_ids) > 1 else [],
        )
