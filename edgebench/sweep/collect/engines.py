"""This module reads what the driver of an engine other than darknet reported about itself."""

import re
from collections.abc import Iterator, Sequence

from edgebench.darknet import failures
from edgebench.darknet.output import Output
from edgebench.darknet.output.probe import ProbeOutput
from edgebench.store.records.base import CaseError, RunWarning
from edgebench.store.records.engines import EngineFacts
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode

# OpenCV starts an error with its version, and a path in its own source.
_OPENCV_PREFIX = re.compile(r"(?:error: )?OpenCV\([^)]*\) \S+ error: ")
_SEE_LOGS = "Run `edgebench logs` to see the full output."


def failure(case: Case, outcome: Outcome, text: str) -> CaseError:
    """Explain a failed launch of any engine. Most of darknet's known errors fit no other."""
    if case.is_darknet:
        return failures.of_launch(outcome, text)
    engine, probe = case.engine, ProbeOutput(text)
    code, cause, remedy = (probe.text(f"error_{key}") for key in ("code", "cause", "remedy"))
    if code and cause and remedy:
        return CaseError(code=code, cause=cause, remedy=remedy)
    if exception := probe.text("exception"):
        reason = _OPENCV_PREFIX.sub("", exception)[:400].rstrip(". ")
        cause = f"{engine} failed: {reason}."
        return CaseError(code="launch-failed", cause=cause, remedy=_SEE_LOGS)
    if outcome.signal == "SIGILL":
        return CaseError(
            code="illegal-instruction",
            cause=f"{engine} used an instruction that the board's CPU does not have.",
            remedy="Install a build of the library for this CPU, and name it with --engine-python.",
        )
    error = failures.of_launch(outcome, "" if outcome.stopped or outcome.signal else text[-2000:])
    return error.model_copy(update={"cause": error.cause.replace("darknet", engine)})


def facts(case: Case, outputs: Sequence[Output]) -> EngineFacts | None:
    """Return the facts of the stored case, completed with those of its launches."""
    reported: dict[str, object] = {}
    for probe in (each.probe for each in outputs):
        build_s, is_cached = (probe.text("engine_build") or " ").split(" ")
        values = {
            "back_end": probe.back_end,
            "threads": probe.threads("cpu"),
            "half_active": probe.half_active,
            "build_s": build_s or None,
            "build_cached": is_cached or None,
            "fused_into": dict(p.split(":") for p in (probe.text("fused") or "").split()) or None,
        }
        reported = {key: value for key, value in values.items() if value is not None} | reported
    if case.engine_facts:
        reported |= case.engine_facts.model_dump(exclude_defaults=True)
    return EngineFacts.model_validate(reported) if "back_end" in reported else None


def warnings(case: Case, outputs: Sequence[Output]) -> Iterator[RunWarning]:
    def reported(key: str) -> str | None:
        return next(filter(None, (each.probe.text(key) for each in outputs)), None)

    if layers := reported("layers_on_cpu"):
        yield WarningCode.PARTLY_ON_CPU.warning(
            f"{case.engine} ran the convolutions on the GPU, but left these layers to the CPU: "
            f"{layers.replace(' ', ', ')}. The latency includes them, and their copies. A "
            "later version of the library may run them on the GPU."
        )
    if (reason := reported("no_layers")) and not case.layer_timer:
        library = case.engine.partition(":")[0]
        yield WarningCode.NO_LAYER_TIMES.warning(
            f"This case has no layer times, because {reason}. Its latency is not affected. To "
            f"time the layers on the CPU, add --engine {library}."
        )
