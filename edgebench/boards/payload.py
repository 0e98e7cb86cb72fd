"""The `onboard` package, packed for the journey."""

import base64
import io
import json
import zipfile
import zlib
from importlib import resources

# Quoted for a login shell of any family, so it has no quotes or special characters of its own.
BOOTSTRAP = "import sys; exec(sys.stdin.buffer.readline())"

_AGENT_MODULES = (  # each after those that it imports
    *("disk", "treefiles", "workspace", "system", "toolchain", "clocks", "sensors", "videocore"),
    *("jetson_stats", "opencl", "settings", "sudo", "survey", "agent"),
)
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
package.agent.serve({workdir})
"""


def onboard_file(name: str) -> bytes:
    return resources.files("edgebench.onboard").joinpath(name).read_bytes()


def probe_files() -> dict[str, bytes]:
    folder = resources.files("edgebench.onboard").joinpath("probe")
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def agent_line(workdir: str | None) -> bytes:
    """The line that `BOOTSTRAP` reads. The agent runs from memory and leaves no file."""
    modules = json.dumps([(name, onboard_file(f"{name}.py").decode()) for name in _AGENT_MODULES])
    loader = _LOADER.format(modules=ascii(modules), workdir=ascii(workdir))
    packed = base64.b64encode(zlib.compress(loader.encode()))
    return b"import base64, zlib; exec(zlib.decompress(base64.b64decode('%s')))\n" % packed


def runner_zip() -> bytes:
    """A program for `python3 FILE MODULE ARGUMENT...`, the same bytes for the same code."""
    names = [file.name for file in resources.files("edgebench.onboard").iterdir()]
    files = {f"onboard/{name}": onboard_file(name) for name in names if name.endswith(".py")}
    files["__main__.py"] = _MAIN
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name])
    return buffer.getvalue()
