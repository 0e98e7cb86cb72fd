"""These tests check that the earlier runs of a comparison come from the store that was named."""

from pathlib import Path

import pytest

from edgebench.report import earlier_runs
from edgebench.store.store import Store
from tests.support.showcase import case, store


def test_two_stores_with_the_same_relative_path_do_not_share_runs(tmp_path, monkeypatch):
    for ms in (50, 100):
        project = tmp_path / f"project{ms}"
        for day in range(3):
            store(project / "results", f"r{day}", [case(ms, noise=0.001)], day=day)
        monkeypatch.chdir(project)
        entries = Store(Path("results"), pytest.fail).entries()
        sides = [manifest for _, manifest in entries[:2]]
        (earlier,) = earlier_runs.load(earlier_runs.StoredRuns(entries).before(sides))
        assert earlier.cases[0].launch_medians_ms[0] == pytest.approx(ms, rel=0.02)
