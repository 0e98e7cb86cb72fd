"""Pair each case of one run with the matching case of another run."""

from collections import Counter
from collections.abc import Collection, Sequence

from edgebench.store.records.nvidia import KINDS, SYSTEM
from edgebench.store.records.run import Case, flag_names
from edgebench.store.records.variables import short_key

Pair = tuple[Case, Case]
Values = dict[str, str]
_DEFAULTS = {"algorithms": "darknet"}  # Any other variable that is not set counts as 0.


def pair(base: Sequence[Case], new: Sequence[Case], free: Collection[str]) -> list[Pair]:
    """Pair the cases. The keys in `free` may differ, as OPENMP in `x:OPENMP=0 x:OPENMP=1`."""
    if len(base) == len(new) == 1:
        return [(base[0], new[0])]
    flags = flag_names([*base, *new])
    ignored = {short_key(key, flags) for key in free}
    # A flag that differs in every case has changed along with a free flag.
    if new and ignored & flag_names(base):
        ours, theirs = _constant_flags(base), _constant_flags(new)
        ignored |= {name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name]}
    # If neither side has a choice of cuDNN or CUDA, its change is what the user wants to compare.
    for kind in KINDS:
        if all(len({case.nvidia.get(kind) for case in side} - {None}) < 2 for side in (base, new)):
            ignored.add(kind)
    if "setup" in ignored:
        ignored |= _set_by_setups(base, new, flags)
    old_values, new_values = (
        [variables_with_power_mode(case, flags) for case in side] for side in (base, new)
    )
    by_tree = "source" not in ignored and any(
        len({_tree(case) for case in side if case.is_darknet}) > 1 for side in (base, new)
    )
    scores = {
        (i, j): _mismatch(a, b)
        for i, a in enumerate(base)
        for j, b in enumerate(new)
        if _compatible(a, b, old_values[i], new_values[j], ignored)
        and (not by_tree or _same_tree(a, b))
    }
    least_base: dict[int, int] = {}
    least_new: dict[int, int] = {}
    for (i, j), score in scores.items():
        least_base[i] = min(score, least_base.get(i, score))
        least_new[j] = min(score, least_new.get(j, score))
    best = [(i, j) for (i, j), score in scores.items() if score == least_base[i] == least_new[j]]
    partners = Counter(i for i, _ in best), Counter(j for _, j in best)
    # If several cases match several others equally well, any choice could pair the wrong ones.
    return [
        (base[i], new[j])
        for i, j in best
        if 1 in (partners[0][i], partners[1][j]) or bool(base[i].imported) != bool(new[j].imported)
    ]


def differences(a: Case, b: Case) -> dict[str, tuple[str, str]]:
    """Return the case variables that are known to differ, each with its two values."""
    old, new = a.variables_beside(b.flags), b.variables_beside(a.flags)
    if a.engine != b.engine:  # Only darknet has flags, so they are part of this difference.
        old, new = ({"engine": c.engine} | c.run_time_variables(flag_names((a, b))) for c in (a, b))
    for kind in {*a.nvidia, *b.nvidia}:
        if not (a.imported or b.imported):  # Without the option, a case has the system's or none.
            old.setdefault(kind, SYSTEM if a.uses(kind) else "none")
            new.setdefault(kind, SYSTEM if b.uses(kind) else "none")
    keys = old.keys() & new.keys() if a.imported or b.imported else old.keys() | new.keys()
    return {
        key: (old.get(key, "unset"), new.get(key, "unset"))
        for key in sorted(keys)
        if old.get(key, _DEFAULTS.get(key, "0")) != new.get(key, _DEFAULTS.get(key, "0"))
        and not (key in KINDS and {old.get(key), new.get(key)} == {SYSTEM, "none"})
    }


def variables_with_power_mode(case: Case, other_flags: Collection[str] = ()) -> Values:
    """Return the case variables, plus the board's power mode even if the user did not set it."""
    modes = {each.conditions.state.power_mode for each in case.launches if each.conditions}
    mode = modes.pop() if len(modes) == 1 else None
    variables = case.variables_beside(other_flags)
    return {"power_mode": mode} | variables if mode else variables


def same_network(a: Case, b: Case) -> bool | None:
    """Return whether the networks match at any input size, or None if a log shows too little."""
    if a.model_id and b.model_id and not (a.imported or b.imported):
        return a.model_id == b.model_id
    if not a.table or not b.table:
        return None
    whole = [case.imported is None or case.imported.table_complete for case in (a, b)]
    ends = [case.table[-1].index for case in (a, b)]
    if (whole[0] and ends[1] > ends[0]) or (whole[1] and ends[0] > ends[1]):
        return False
    rows = {row.index: row for row in a.table}
    compared = [
        values
        for row in b.table
        if (twin := rows.get(row.index))
        for values in (
            (row.kernel, twin.kernel),
            (row.output and row.output[2], twin.output and twin.output[2]),
        )
        if None not in values
    ]
    if any(ours != theirs for ours, theirs in compared):
        return False
    return True if compared and all(whole) else None


def _compatible(a: Case, b: Case, ours: Values, theirs: Values, ignored: Collection[str]) -> bool:
    if own := {*a.from_own_cfg, *b.from_own_cfg}:
        if a.model == b.model:
            ignored = {*ignored, *own}
        elif "model" not in ignored:
            return False
    if a.engine != b.engine and "engine" not in ignored:
        return False
    if "setup" not in ignored and a.setup and b.setup and a.setup != b.setup:
        return False
    if "size" not in ignored and a.size and b.size and a.size != b.size:
        return False
    any_patch = {"patch", "source"} & set(ignored) or a.engine != b.engine
    if a.patch != b.patch and not (any_patch or a.imported or b.imported):
        return False
    # A power mode that the user set is part of the case. Any other is only a confounder.
    asked = {*a.settings, *b.settings}
    shared = (ours.keys() & theirs.keys()) - {*ignored, *({"power_mode"} - asked)}
    if a.fork != b.fork:
        shared -= {"OPENCV"}  # One fork requires it, and a pass does not use it.
    if any(ours[key] != theirs[key] for key in shared):
        return False
    return "model" in ignored or same_network(a, b) is not False


def _mismatch(a: Case, b: Case) -> int:
    """Return how badly two compatible cases match. Two logs can be told apart only by name."""
    if a.imported and b.imported:
        return a.name != b.name
    changed = differences(a, b)
    unset = sum("unset" in values or key in KINDS for key, values in changed.items())
    # Sources that differ only in a cfg have the same code, so only their names tell them apart.
    return unset + bool(a.from_own_cfg and b.from_own_cfg and a.source != b.source)


def _constant_flags(cases: Sequence[Case]) -> Values:
    """Return the flags that have one value in all the cases that could be built."""
    first, *others = [c for c in cases if c.is_darknet and c.status != "skipped"] or cases
    return {
        name: value
        for name, value in first.flags.items()
        if all(case.flags.get(name) == value for case in others)
    }


def _set_by_setups(base: Sequence[Case], new: Sequence[Case], flags: Collection[str]) -> set[str]:
    """Return the keys in which two setups have no value in common."""

    def values(cases: Sequence[Case]) -> set[tuple[str, str]]:
        return {
            pair
            for case in cases
            for pair in (
                *case.variables_beside(flags).items(),
                *((key, getattr(case, key) or "") for key in ("model", "size", "patch")),
                ("source", _tree(case) or ""),
            )
        }

    ours, theirs = values(base), values(new)
    return {key for key, _ in ours | theirs} - {key for key, _ in ours & theirs}


def _tree(case: Case) -> str | None:
    return case.source.removesuffix(f"+{case.patch}") or None


def _same_tree(a: Case, b: Case) -> bool:
    same_code = bool(a.build and b.build and a.build.source_sha256 == b.build.source_sha256)
    return same_code or None in (_tree(a), _tree(b)) or _tree(a) == _tree(b)
