"""A sweep's winner to a registered version, and to champion if it earns that."""

import shlex
from dataclasses import asdict, replace
from datetime import UTC, datetime

from ..config.schema import Config
from ..config.stored import config_of
from ..corpus.splits import SPLITS
from ..encoders.loading import silence_transformers
from ..errors import InputError, RunError
from ..selection import checks
from ..selection.base_models import inherited_texts
from ..selection.gate import GateResult, review_checks, run_gate
from ..selection.history import open_model
from ..selection.results import Check, Decision, GateOutcome, read_decision, write_decision
from ..selection.settings import GateSettings
from ..selection.versions import earlier_decisions, register, rolled_back_twin
from ..serving.latency import median_latency_ms
from ..tracking.datasets import load_splits, load_validation
from ..tracking.registry import LoadedModel, RegisteredModel
from ..tracking.settings import RegistrySettings
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun, user_name
from .select import select


def promote(store: Store, sweep_id: str, *, force: bool = False, config: Config | None = None) -> Decision:
    """`config` gives the registry and gate settings, where they differ from the sweep's."""
    return _Promotion(store, sweep_id, config or config_of(SweepRun(store, sweep_id))).decide(force=force)


def approve(store: Store, name: str, version: int | None = None) -> Decision:
    """Confirm a waiting version, by default the challenger. It is judged again: the champion may be new."""
    model = open_model(store, name)
    number = version or model.alias("challenger")
    waiting = model.version(number) if number and number in model.versions() else None
    if not (waiting and waiting.sweep_id and waiting.decision == "awaiting approval"):
        which = f"{name} version {number} is not" if number else f"no version of {name} is"
        raise InputError(f"{which} awaiting approval; see: spansweep history {shlex.quote(name)}")
    sweep_id, gate = waiting.sweep_id, GateSettings(**waiting.gate)
    config = replace(config_of(SweepRun(store, sweep_id)), gate=gate, registry=RegistrySettings(name=name))
    promotion = _Promotion(store, sweep_id, config)
    if promotion.winner.run_ids != waiting.run_ids:
        raise InputError(f"sweep {sweep_id} has had a new winner since version {number}; promote it again")
    return promotion.decide(approved=True)


class _Promotion:
    def __init__(self, store: Store, sweep_id: str, config: Config) -> None:
        silence_transformers()
        self.model = RegisteredModel(store, store.location.model_name(config.registry.name, config.task.name))
        self.winner = select(store, sweep_id)
        self.run = SweepRun(store, sweep_id)
        self.task, self.gate = config.task.name, config.gate
        self.splits = load_splits(store, self.run.dataset_id, *SPLITS) | {
            "validation": load_validation(self.run)
        }
        self.device = config.inference_device

    def decide(self, *, force: bool = False, approved: bool = False) -> Decision:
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
        candidate = None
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
            found = [*result.checks, checks.floor(self.winner.test.f1, self.gate)]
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
        if checks.reproduces(logged, reproduced, labels, self.run.precision):
            return candidate
        reason = (
            f"Loaded again, it scores F1 {reproduced:.4f} on validation, where its trial logged {logged:.4f}."
        )
        remedy = "Promote with the package versions that the sweep ran with, or sweep again."
        with self.model.lock():
            self.model.record(version, "broken", reason)
            write_decision(self.run, self._decision("broken", reason, remedy, version))
        raise RunError(f"{self.model.name} version {version} is not promoted. {reason} {remedy}")

    def _conclude(
        self, version: int, found: list[Check], *, force: bool, approved: bool
    ) -> tuple[GateOutcome, str, str]:
        name = self.model.name
        if failed := [check for check in found if not check.passed]:
            reason = " ".join(check.finding for check in failed)
            if force:
                return "forced", f"Forced past the gate, which said: {reason}", ""
            override = shlex.join(["spansweep", "promote", self.run.id, f"registry.name={name}", "--force"])
            return (
                "declined",
                reason,
                " ".join([*(check.remedy for check in failed), f"To override: {override}"]),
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
            next_step=decision.next_step,
            unbeaten=result.unbeaten if decision.promoted else None,
        )
        if decision.promoted:
            self.model.set_champion(decision.version)
        else:
            self.model.set_challenger(decision.version)
        write_decision(self.run, decision, result.predictions)
        return decision

    def _already_champion(self, version: int) -> Decision:
        reason = "It is the champion already."
        stored = read_decision(SweepRun(self.run.store, self.run.id))
        if stored and stored.promoted and (stored.name, stored.version) == (self.model.name, version):
            return replace(stored, reason=reason)
        decision = replace(self._decision("promoted", reason, "", version), champion_version=None)
        write_decision(self.run, decision)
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
