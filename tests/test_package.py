import ast
import os
import subprocess
import sys
import zipfile

import pytest

from edgebench import workloads
from tests.support.tools import PROJECT

PACKAGE = PROJECT / "edgebench"
# Each package may import only these, and the modules at the top of edgebench.
FLOW = {
    "onboard": set(),
    "store": {"onboard"},
    "analysis": {"store", "onboard"},
    "report": {"analysis", "darknet", "store", "onboard"},
    "darknet": {"store", "onboard"},
    "boards": {"store", "onboard"},
    "sweep": {"analysis", "boards", "darknet", "store", "onboard"},
    "imports": {"analysis", "boards", "darknet", "store", "onboard"},
    "selftest": {"analysis", "boards", "darknet", "report", "store", "sweep"},
    "ship": {"analysis", "boards", "darknet", "report", "store", "sweep", "onboard"},
    "bisection": {"analysis", "boards", "darknet", "report", "store", "sweep", "onboard"},
    "workloads": {"analysis", "darknet", "report", "store", "sweep", "onboard"},
}


def imported_names(folder):
    return {
        f"{node.module}.{alias.name}"
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("edgebench")
        for alias in node.names
    }


@pytest.mark.parametrize("package", FLOW)
def test_imports_follow_the_flow(package):
    used = {name.split(".")[1] for name in imported_names(PACKAGE / package)}
    assert used & {*FLOW, "cli", "api"} <= {package, "workloads", *FLOW[package]}


def test_only_the_registry_leads_to_a_workloads_package():
    folders = [each for each in PACKAGE.iterdir() if each.is_dir() and each.name != "workloads"]
    used = set().union(*map(imported_names, folders))
    assert "edgebench.workloads.WorkloadPart" in used
    assert [name for name in used if name.startswith(tuple(workloads.PACKAGES.values()))] == []


def test_the_wheel_sweeps_and_reports_outside_the_checkout(lab, standin):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", lab.cwd / "dist"]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    (wheel,) = lab.cwd.glob("dist/*.whl")
    zipfile.ZipFile(wheel).extractall(lab.cwd / "site")
    lab.set_board("local", profile="jetson-nano", sources=[str(standin)])
    code = "import edgebench.cli as cli; print(cli.__file__); cli.main()"

    def run(*args):
        env = os.environ | {"PYTHONPATH": str(lab.cwd / "site")}
        return subprocess.check_output([sys.executable, "-c", code, *args], env=env, text=True)

    out = run("sweep", "--board", "local", "--launches", "1")
    assert out.startswith(str(lab.cwd / "site"))
    assert "complete, 2 ok" in out
    assert "1 run" in run("report", "--out", "pages")  # which needs its templates and assets
