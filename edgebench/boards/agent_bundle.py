"""Pack the `onboard` package so that it can be sent to a board."""

import base64
import io
import json
import re
import zipfile
import zlib
from functools import cache
from importlib import resources

# Any login shell must be able to quote this, so it has no quotes or special characters.
BOOTSTRAP = "import sys; exec(sys.stdin.buffer.readline())"

_IMPORT = re.compile(r"^\s*from \.(?:(\w+) import| import (\([^)]*\)|.*))", re.MULTILINE)
_MAIN = b"""import importlib, sys
importlib.import_module("onboard." + sys.argv[1]).main(*sys.argv[2:])
"""
_LOADER = """
import sys, types, json
package = sys.modules["onboard"] = types.ModuleType("onboard")
package.__path__ = []
for name, text in json.loads({modules}):
    module = sys.modules["onboard." + name] = types.ModuleType("onboard." + name)
    module.__package__ = "onboard"
    exec(compile(text, name + ".py", "exec"), module.__dict__)
    setattr(package, name, module)
package.agent.serve({workdir}, {silence_s})
"""


def _onboard_file(name: str) -> bytes:
    return resources.files("edgebench.onboard").joinpath(name).read_bytes()


def probe_files() -> dict[str, bytes]:
    folder = resources.files("edgebench.onboard").joinpath("probe")
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def modules_with_imports(*names: str) -> dict[str, str]:
    """Return the code of these modules, and of all that they import, by name."""
    sources: dict[str, str] = {}
    for name in names:
        _with_imports(name, sources)
    return sources


def _with_imports(name: str, sources: dict[str, str]) -> dict[str, str]:
    """Add a module and all that it imports to `sources`. Each comes after its own imports."""
    if name not in sources:
        text = _onboard_file(f"{name}.py").decode()
        for module, modules in _IMPORT.findall(text):
            for needed in re.findall(r"\w+", module or modules):
                _with_imports(needed, sources)
        sources[name] = text
    return sources


@cache
def agent_line(workdir: str | None, silence_s: float) -> bytes:
    """Return the line that `BOOTSTRAP` reads. The agent runs from memory and leaves no file."""
    modules = json.dumps(list(modules_with_imports("agent").items()))
    loader = _LOADER.format(modules=ascii(modules), workdir=ascii(workdir), silence_s=silence_s)
    packed = base64.b64encode(zlib.compress(loader.encode()))
    return b"import base64, zlib; exec(zlib.decompress(base64.b64decode('%s')))\n" % packed


@cache
def runner_zip() -> bytes:
    """Return a program for `python3 FILE MODULE ARGUMENT...`. Equal code gives equal bytes."""
    names = [file.name for file in resources.files("edgebench.onboard").iterdir()]
    files = {f"onboard/{name}": _onboard_file(name) for name in names if name.endswith(".py")}
    files["__main__.py"] = _MAIN
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name])
    return buffer.getvalue()
