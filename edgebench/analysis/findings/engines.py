"""Report differences in the engine, its library and its threads."""

from collections.abc import Iterator

from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings.finding import Finding
from edgebench.store.records.run import Case, Run


def find(case: CaseComparison) -> Iterator[Finding]:
    base, new = case.base, case.new
    if base.is_darknet and new.is_darknet:
        return
    if base.engine != new.engine:
        before, after = (
            f"{each.engine} {each.library.version}" if each.library else each.engine
            for each in (base, new)
        )
        yield Finding("engine-differs", f"The engine differs: {before} in BASE, {after} in NEW.")
    elif values := case.differing(_version) or case.differing(_build):
        message = f"The library of {new.engine} differs: {values[0]} in BASE, {values[1]} in NEW."
        yield Finding("library-differs", message)
    if values := case.differing(_threads):
        message = f"The number of threads differs: {values[0]} in BASE, {values[1]} in NEW."
        yield Finding("threads-differ", message)


def _version(_: Run, case: Case) -> str | None:
    return case.library.version if case.library else None


def _build(_: Run, case: Case) -> str | None:
    return case.library.build if case.library else None


def _threads(_: Run, case: Case) -> str | None:
    if case.build and case.build.back_end == "plain CPU":
        return "1"
    facts = case.engine_facts or case.build
    return str(facts.threads) if facts and facts.threads else None
