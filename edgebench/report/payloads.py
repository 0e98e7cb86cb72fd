"""What `--json` prints. Scripts rely on these keys: add, but never rename or remove."""

from dataclasses import asdict
from typing import Any

from edgebench.analysis.summary import summarize
from edgebench.report import conditions
from edgebench.store.records import Case, Manifest, Run

Json = dict[str, Any]


def of_manifest(manifest: Manifest) -> Json:
    return manifest.model_dump(mode="json")


def of_run(run: Run) -> Json:
    recipe = run.recipe.model_dump(mode="json")
    return of_manifest(run.manifest) | {"recipe": recipe, "cases": list(map(_of_case, run.cases))}


def _of_case(case: Case) -> Json:
    summary = summarize(case)
    payload = case.model_dump(mode="json")
    for layer in payload["layers"]:
        layer["ms"] = summary.layers_ms[layer["index"]] if summary.layers_ms else None
    return payload | {
        "latency_ms": summary.latency_ms and asdict(summary.latency_ms),
        "cold_ms": summary.cold_ms,
        "fps": summary.fps,
        "bflops": summary.bflops,
        "layer_coverage": summary.layer_coverage,
        "peak_memory_mb": summary.peak_memory_mb,
        **conditions.payload(case),
    }
