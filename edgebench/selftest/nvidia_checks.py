"""Check that --cudnn and --cuda work on this board, with the system's own files as the choice."""

from collections.abc import Iterator

from edgebench.boards.doctor import Check
from edgebench.selftest.evidence import BackEndEvidence
from edgebench.selftest.timer_checks import REPORT_IT, failure_of
from edgebench.store.records.nvidia import KINDS
from edgebench.store.records.run import Case


def run(back_end: BackEndEvidence) -> Iterator[Check]:
    cases = back_end.nvidia_cases
    for kind in KINDS:
        if reason := back_end.nvidia_untested.get(kind):
            yield Check(f"chosen-{kind}", "skipped", reason)
        elif cases:
            yield chosen(kind, [case for role, case in cases.items() if role != "wrong-library"])
    if planted := cases.get("wrong-library"):
        yield wrong_library(cases["plain"], planted)


def chosen(kind: str, cases: list[Case]) -> Check:
    """The cases are timed by the probe and by darknet. Each fails if it loads another library."""
    name = f"chosen-{kind}"
    for case in cases:
        if failure := failure_of(name, case):
            return failure
    loaded = (cases[0].build and cases[0].build.nvidia_loaded) or ()
    files = [file for file in loaded if file.startswith("libcudnn") == (kind == "cudnn")]
    if not files:
        return Check(name, "failed", "No library was seen to be loaded.", REPORT_IT)
    return Check(name, "ok", f"the build works, and each process loaded {', '.join(files)}")


def wrong_library(plain: Case, planted: Case) -> Check:
    name = "wrong-library"
    if plain.status != "ok":
        return Check(name, "skipped", "The chosen cuDNN does not work.")
    if not (planted.error and planted.error.code == name):
        return Check(name, "failed", "A cuDNN from another folder was not noticed.", REPORT_IT)
    return Check(name, "ok", "a cuDNN from another folder failed its case")
