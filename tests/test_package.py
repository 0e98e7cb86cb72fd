import ast
import os
import subprocess
import sys
import zipfile

import pytest

from tests.support.tools import PROJECT

# Each package may import only these.
FLOW = {
    "onboard": set(),
    "store": {"onboard"},
    "analysis": {"store"},
    "report": {"analysis", "store", "onboard"},
    "darknet": {"store", "onboard"},
    "boards": {"store", "onboard"},
    "sweep": {"analysis", "boards", "darknet", "store", "onboard"},
    "imports": {"analysis", "boards", "darknet", "store"},
}


@pytest.mark.parametrize("package", FLOW)
def test_imports_follow_the_flow(package):
    used = set()
    for path in (PROJECT / "edgebench" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("edgebench."):
                used.add(node.module.split(".")[1])
    assert used & {*FLOW, "cli", "api"} <= {package, *FLOW[package]}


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
