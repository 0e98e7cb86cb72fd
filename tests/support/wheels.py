"""Stand-ins for the engines' libraries: a Python that has them, and wheels in a local folder."""

import os
import subprocess
import sys
import zipfile

from tests.support.lab import BOARD_PYTHON

CUDA_BUILD = """
  CPU/HW features:
    Baseline:                    NEON FP16
  Parallel framework:            TBB (ver 2020.2)
  NVIDIA CUDA:                   YES (ver 10.2, CUFFT CUBLAS)
  cuDNN:                         YES (ver 8.2.1)
  Install to:                    /home/ada/opencv
"""


def opencv(version, build="", importer="readNetFromDarknet"):
    return (
        f"__version__ = {version!r}\n"
        f"def getBuildInformation(): return {build!r}\n"
        f"class dnn: {importer} = None\n"
    )


def onnxruntime(version, *providers):
    names = [f"{name}ExecutionProvider" for name in (*providers, "CPU")]
    return f"__version__ = {version!r}\ndef get_available_providers(): return {names!r}\n"


def make_python(folder, **modules):
    """A virtual environment that has only these modules."""
    venv = [BOARD_PYTHON or sys.executable, "-m", "venv", "--without-pip", folder]
    subprocess.run(venv, check=True)
    (site,) = folder.glob("lib/*/site-packages")
    for name, code in modules.items():
        (site / f"{name}.py").write_text(code)
    return folder / "bin" / "python"


def make_wheel(folder, name, version, tag="py3-none-any", **modules):
    folder.mkdir(exist_ok=True)
    path, info = folder / f"{name}-{version}-{tag}.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
        for module, code in modules.items():
            wheel.writestr(f"{module}/__init__.py", code)
    return path


def use_only_folder(monkeypatch, folder):
    """Make pip read this folder, and no package index."""
    folder.mkdir(exist_ok=True)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder
