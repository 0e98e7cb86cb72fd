"""The whole plan for one board: its cases, and the job that runs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata

from edgebench.boards import payload
from edgebench.darknet import failures, fidelity, kit
from edgebench.darknet.cache import Cache
from edgebench.errors import InputError
from edgebench.onboard import passes
from edgebench.store.base import Caution, Counts
from edgebench.store.builds import BuildSpec
from edgebench.store.casespec import CaseSpec
from edgebench.store.conditions import Environment, State
from edgebench.store.job import Job
from edgebench.store.records import Case, Manifest, Recipe, Run
from edgebench.store.store import new_id
from edgebench.sweep import builds, materials, matrix, preflight, schedule
from edgebench.sweep.matrix import Planned, Work
from edgebench.sweep.models import WeightsMaker
from edgebench.sweep.request import Request
from edgebench.sweep.supply import Supplier
from edgebench.sweep.target import Target


@dataclass(frozen=True)
class Plan:
    run: Run
    job: Job
    inputs: dict[str, bytes]


def make(request: Request, target: Target, cache: Cache) -> Plan:
    """Nothing is written to the board."""
    supplier = Supplier(cache, target.link, target.dialog)
    gathered = materials.gather(request, target, supplier, target.dialog)
    planned = matrix.expand(gathered, target, cache)
    _refuse_if_all_skipped(planned)
    planned = preflight.check(planned, target, request.dry_run)

    environment = target.facts.environment if target.facts else Environment()
    writer = _JobWriter(request, gathered.recipe, target, cache, planned)
    cases = tuple(writer.add(each.case, each.work) if each.work else each.case for each in planned)
    now = datetime.now(UTC)
    manifest = Manifest(
        edgebench_version=metadata.version("edgebench"),
        id=new_id(target.link.board.name, now),
        label=request.label,
        board=target.link.board.name,
        profile=target.profile.name,
        status="running",
        started_at=now,
        environment=environment,
        warnings=(
            *_profile_warnings(target),
            *gathered.warnings,
            *_cudnn8_warnings(gathered, planned),
            *_weights_warnings(cases),
        ),
    )
    run = Run(manifest=manifest, recipe=gathered.recipe, cases=cases)
    try:
        run.model_dump_json()
    except ValueError as error:
        raise InputError("A path or a value is not valid UTF-8.", "Rename it.") from error
    return Plan(run, writer.job(manifest.id), gathered.inputs)


def _refuse_if_all_skipped(planned: Sequence[Planned]) -> None:
    skipped = [each.case for each in planned if not each.work and each.case.status == "skipped"]
    if len(skipped) == len(planned):
        reasons = [
            f"\n  {c.name}: {c.error.cause} {c.error.remedy}" for c in skipped[:12] if c.error
        ]
        raise InputError("Every case would be skipped." + "".join(reasons))


class _JobWriter:
    def __init__(
        self,
        request: Request,
        recipe: Recipe,
        target: Target,
        cache: Cache,
        planned: Sequence[Planned],
    ) -> None:
        self._recipe, self._target, self._cache = recipe, target, cache
        bits = target.facts.environment.userland_bits if target.facts else None
        self._weights = WeightsMaker(cache, recipe.seed, bits)
        works = [each.work for each in planned if each.work]
        self._versions = target.versions({name for work in works for name in work.build.compilers})
        same_board = request.like and request.like.manifest().board == target.link.board.name
        earlier = request.like.run().cases if request.like and same_board else ()
        self._earlier_counts = {_identity(case): case.counts for case in earlier}
        self._builds: dict[str, BuildSpec] = {}
        self._cases: dict[str, CaseSpec] = {}
        self._settings = list(dict.fromkeys(filter(None, (w.placement.setting for w in works))))

    def add(self, case: Case, work: Work) -> Case:
        fork = work.build.darknet.fork
        spec, build = builds.specify(work.build, self._target, self._versions, self._cache)
        self._builds.setdefault(spec.key, spec)
        weights, blob = self._weights.make(work.model, work.network, fork)
        case = case.model_copy(update={"build": build, "weights": weights})
        counts = self._counts(case)
        self._cases[case.id] = CaseSpec(
            id=case.id,
            name=case.name,
            build=spec.key,
            kit=self._cache.add_tree(kit.make(work.cfg, work.network, fork, work.model.data_files)),
            weights=blob,
            env=case.env,
            counts=counts,
            warmup=self._recipe.warmup,
            timeout_s=self._recipe.timeout_s,
            native_layers=work.native_layers and (counts is None or counts.layer_passes > 0),
            detector_test=kit.detector_test(fork, work.network),
            outputs_line=fidelity.outputs_line(work.network),
            wrong_network_signs=fidelity.signs(work.network),
            device_error_signs=failures.DEVICE_ERROR_SIGNS,
            setting=self._settings.index(setting) if (setting := work.placement.setting) else None,
            cpus=work.placement.cpus,
        )
        return case.model_copy(update={"counts": counts})

    def _counts(self, case: Case) -> Counts | None:
        """As asked, else as for the same work in the run that is repeated, else to be fitted."""
        earlier = self._earlier_counts.get(_identity(case))
        timed, warmup = self._recipe.passes, self._recipe.warmup
        if earlier:
            timed = earlier.passes if timed is None else timed
            warmup = earlier.warmup if warmup is None else warmup
        if timed is None:
            return None
        return Counts(**passes.counts(timed, min(timed, 1) if warmup is None else warmup))

    def job(self, run_id: str) -> Job:
        runner = self._cache.add_bytes(payload.runner_zip(), ".pyz")
        job = Job(
            id=run_id,
            runner=runner,
            builds=self._builds,
            cases=self._cases,
            steps=(),
            settings=tuple(self._settings),
            cool_to_c=self._recipe.controls.cool_to_c,
            cool_timeout_s=self._recipe.controls.cool_timeout_s,
            found=State(**facts.environment.model_dump())
            if (facts := self._target.facts)
            else State(),
        )
        return schedule.with_steps(job, self._recipe)


def _identity(case: Case) -> str:
    code = case.build and case.build.source_sha256
    settings = [sorted(each.items()) for each in (case.flags, case.env, case.settings)]
    return repr((code, case.model, case.model_id, case.size, settings))


def _profile_warnings(target: Target) -> list[Caution]:
    profiles = target.inventory.profiles
    wrong = profiles.mismatch(target.profile, target.facts.device_tree) if target.facts else None
    message = f"{wrong} Correct its `profile` in edgebench.toml, or leave that out."
    return [Caution(code="profile-mismatch", message=message)] if wrong else []


def _cudnn8_warnings(gathered: materials.Materials, planned: Sequence[Planned]) -> list[Caution]:
    on_cuda = {p.case.source for p in planned if p.work and p.work.build.configuration.uses_cuda}
    return [
        Caution(
            code="cudnn8-api",
            message=f"{variant.name} uses an API that cuDNN 8 removed: with CUDNN=1 it does not "
            "build on JetPack 4.4 or later. To compare across that upgrade, sweep a tree that "
            "builds on both (AlexeyAB's does from 2020-07-10).",
        )
        for variant in gathered.variants
        if variant.name in on_cuda and variant.darknet.breaks_with_cudnn8
    ]


def _weights_warnings(cases: Sequence[Case]) -> list[Caution]:
    names = dict.fromkeys(case.model for case in cases if case.weights and case.weights.generated)
    message = (
        f"The weights of {', '.join(names)} are generated from a seed: the work is the same, the "
        "detections are not. For real ones, give --model CFG=WEIGHTS."
    )
    return [Caution(code="generated-weights", message=message)] if names else []
