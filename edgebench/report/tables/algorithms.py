"""This module makes the table of cuDNN's algorithms, and the cells that a layer's row gets."""

from collections.abc import Iterator, Sequence

from edgebench.analysis import algorithms
from edgebench.analysis.algorithms import LayerAlgorithm
from edgebench.report.tables.table import Row, TableDefinition, attributes, columns, for_each_case
from edgebench.store.records.run import Case, Run

LAYER_COLUMNS = columns("text", "algorithm fastest_algorithm")
_COLUMNS = {
    **columns("integer", "layer convolution"),
    **columns("text", "algorithm data_type math_type"),
    **columns("number", "ms"),
    **columns("integer", "workspace_bytes free_bytes launches"),
    **columns("boolean", "fastest"),
}


def layer_cells(convolutions: Sequence[LayerAlgorithm]) -> Row:
    fastest = "+".join(dict.fromkeys(each.fastest for each in convolutions if each.fastest))
    return {"algorithm": algorithms.names(convolutions), "fastest_algorithm": fastest or None}


def _rows(_: Run, case: Case) -> Iterator[Row]:
    for number, each in enumerate(algorithms.of_case(case)):
        times = each.measured.times if each.measured else {}
        for name in dict.fromkeys([*times, *each.launches]):
            usual_bytes = each.ran.workspace_bytes if name == each.ran.algorithm else None
            yield {
                **attributes(each.ran, "layer data_type math_type free_bytes"),
                "convolution": number,
                "algorithm": name,
                "ms": each.ms_of(name),
                "workspace_bytes": times[name].workspace_bytes if name in times else usual_bytes,
                "launches": each.launches[name],
                "fastest": name == each.fastest if each.fastest else None,
            }


TABLE = TableDefinition(for_each_case(_rows), _COLUMNS)
