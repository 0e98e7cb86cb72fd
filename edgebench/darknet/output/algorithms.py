"""This module reads the words of the probe's lines about cuDNN's algorithms."""

from collections.abc import Sequence

from edgebench.store.records.algorithms import (
    ALGORITHMS,
    DATA_TYPES,
    MATH_TYPES,
    AlgorithmTime,
    AlgorithmTimes,
    Convolution,
)


def convolution(words: Sequence[str]) -> Convolution:
    layer, algorithm, data_type, math_type, workspace, free = map(int, words)
    return Convolution(
        layer=layer,
        algorithm=_name(ALGORITHMS, algorithm),
        data_type=_name(DATA_TYPES, data_type) if data_type >= 0 else None,
        math_type=_name(MATH_TYPES, math_type) if math_type >= 0 else None,
        workspace_bytes=workspace if workspace >= 0 else None,
        free_bytes=free if free >= 0 else None,
    )


def algorithm_times(words: Sequence[str]) -> AlgorithmTimes:
    layer, own, fastest, key, *candidates = words
    times = {
        _name(ALGORITHMS, int(number)): AlgorithmTime(
            ms=float(ms) if float(ms) >= 0 else None, workspace_bytes=int(workspace)
        )
        for number, workspace, ms in (each.split(":") for each in candidates)
    }
    return AlgorithmTimes(
        layer=int(layer),
        key=tuple(map(int, key.split(","))),
        darknet=_name(ALGORITHMS, int(own)),
        fastest=_name(ALGORITHMS, int(fastest)),
        times=times,
    )


def _name(names: Sequence[str], number: int) -> str:
    """Return the name of an enum's value. A value that a later cuDNN adds keeps its number."""
    return names[number] if number < len(names) else str(number)
