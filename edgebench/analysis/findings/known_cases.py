"""Match a comparison against the known causes in known_cases.toml."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from typing import Any

from edgebench.analysis import advice
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings.finding import Finding, case_note
from edgebench.store.records.run import Case, Run
from edgebench.store.records.warning_codes import WarningCode

Facts = dict[str, str]


def find(cases: Sequence[CaseComparison]) -> Iterator[Finding]:
    sides = [(_facts(each.runs.base, each.base), _facts(each.runs.new, each.new)) for each in cases]
    for known in _known_cases():
        fits = [tuple(_matches(known, facts) for facts in pair) for pair in sides]
        hits = [n for n, case in enumerate(cases) if _applies(known, case, fits[n], fits)]
        if hits:
            base, new = sides[hits[0]]
            message = known["message"].format_map(new if _matches(known, new) else base)
            message += case_note([cases[n] for n in hits], cases)
            message += f" See {' and '.join(known['sources'])}"
            first = cases[hits[0]]
            run, case = (
                (first.runs.new, first.new) if fits[hits[0]][1] else (first.runs.base, first.base)
            )
            yield Finding(known["code"], message, *_remedy(known, run, case))


def _remedy(known: Any, run: Run, case: Case) -> tuple[str | None, advice.Gain | None]:
    if "try_flag" in known:
        return advice.try_flag(run, case, *known["try_flag"])
    if "try_source" in known:
        gain = advice.gain_of_source(run, case, lambda c: not _matches(known, _facts(run, c)))
        return advice.sweep(run, case, "--source", known["try_source"]), gain
    return None, None


def of_one_log(facts: Facts, is_cmake: bool) -> Iterator[str]:
    """Yield a message for each known cause of slowness that needs no comparison to be seen."""
    for known in _known_cases():
        if "alone" in known and _matches(known, facts):
            remedy = known["cmake" if is_cmake else "by_hand"]
            yield f"{known['alone']} {remedy} See {known['sources'][0]}"


@cache
def _known_cases() -> Any:
    text = resources.files(__package__).joinpath("known_cases.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)["case"]


def _applies(
    known: Any, case: CaseComparison, fit: tuple[bool, ...], fits: Sequence[tuple[bool, ...]]
) -> bool:
    if known["when"] == "slower":
        direction = {(False, True): "slower", (True, False): "faster"}.get((fit[0], fit[1]))
        large = max(case.change.ratio, 1 / case.change.ratio) >= known["least_ratio"]
        return direction == case.change.verdict and large and case.same_network
    if known["when"] == "every":
        return any(map(all, zip(*fits, strict=True)))
    return any(fit)


def _matches(known: Any, facts: Facts) -> bool:
    return all(re.fullmatch(pattern, facts.get(key, "")) for key, pattern in known["match"].items())


def _tree_facts(case: Case) -> Facts:
    allows = case.build and case.build.allows_workspace
    facts = {"workspace_note": "If the tree is from July to September 2020, update it first. "}
    if allows is not None:
        facts["workspace"] = "allowed" if allows else "none"
    if allows:
        facts["workspace_note"] = "This tree does not have darknet's no-workspace bug of 2020. "
    if case.build and case.build.half_active:
        facts["half_active"] = "True"
    return facts


def _facts(run: Run, case: Case) -> Facts:
    environment = run.manifest.environment.model_dump(exclude_none=True)
    facts = case.flags | {key: str(value) for key, value in environment.items()}
    facts |= case.other_versions | _tree_facts(case)
    if case.build and case.build.cudnn_loaded:
        facts["cudnn"] = case.build.cudnn_loaded
    elif case.env.keys() & {"LD_LIBRARY_PATH", "LD_PRELOAD"}:
        facts.pop("cudnn", None)  # The case may have loaded any cuDNN.
    no_effect = [each.message for each in case.warnings if each.code == WarningCode.FLAG_NO_EFFECT]
    for name, value in re.findall(r"^(\w+)=([01]) ", "\n".join(no_effect), re.MULTILINE):
        facts[name] = "0" if value == "1" else "1"
    return facts
