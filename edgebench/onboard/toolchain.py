"""Sets up the environment that builds and launches run in, and finds the CUDA toolkit."""

import getpass
import glob
import os
import re
import shutil
from pathlib import Path
from typing import Dict, List, Optional

from . import system

HOME = "$(HOME)"  # replaces the home folder's path, which is never stored; make expands it
# These decide which headers and libraries a build finds, so they are part of its cache key.
SEARCH_PATHS = (
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
)
# Nothing else is inherited, as OMP_NUM_THREADS or MAKEFLAGS would silently change the results.
_INHERITED = (
    "PATH",
    "HOME",
    "USER",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "CUDA_VISIBLE_DEVICES",
    "OCL_ICD_VENDORS",
    *SEARCH_PATHS,
)


def with_home(text: str) -> str:
    return text.replace(HOME, str(Path.home()))


def personal_path(path: str) -> str:
    """Expand a stored path, which has `~` for the home folder and `$USER` for the user's name."""
    parts = os.path.expanduser(path).split("/")
    return "/".join(getpass.getuser() if part == "$USER" else part for part in parts)


def find_nvcc(prefix: str = "/usr/local") -> Optional[str]:
    """Look beyond PATH, because a command run over SSH does not get the PATH that .bashrc sets."""
    versioned = sorted(
        glob.glob(prefix + "/cuda-*"),
        key=lambda path: [int(number) for number in re.findall(r"\d+", Path(path).name)],
        reverse=True,
    )
    homes = [os.environ.get("CUDA_HOME"), prefix + "/cuda", *versioned]
    folders = [os.environ.get("PATH", os.defpath)] + [home + "/bin" for home in homes if home]
    return shutil.which("nvcc", path=os.pathsep.join(folders))


def environment() -> Dict[str, str]:
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env.setdefault("PATH", os.defpath)
    env["LC_ALL"] = "C"  # messages in English, and numbers with a decimal point
    nvcc = find_nvcc()
    if nvcc:
        toolkit = Path(nvcc).resolve().parent.parent
        extra = {"PATH": Path(nvcc).parent}
        if (toolkit / "nvvm").is_dir():
            # The Makefiles look only in /usr/local/cuda, and that link can be missing.
            extra["CPATH"] = toolkit / "include"
            extra["LIBRARY_PATH"] = extra["LD_LIBRARY_PATH"] = toolkit / "lib64"
        for name, folder in extra.items():
            env[name] = os.pathsep.join(filter(None, [env.get(name), str(folder)]))
    return env


def find_missing(programs: List[str], headers: List[str], include_folders: List[str]) -> List[str]:
    env = environment()
    missing = [name for name in programs if not shutil.which(with_home(name), path=env["PATH"])]
    options = ["-I" + with_home(folder) for folder in include_folders]
    for header in headers:
        code = "#if !__has_include(<{}>)\nabsent\n#endif\n".format(header).encode()
        if "absent" in system.output_of(["gcc", "-E", "-P", *options, "-"], env, code):
            missing.append(header)
    return missing


def cudnn_header_folders(env: Dict[str, str]) -> List[str]:
    folders: List[str] = ["/usr/local/cuda/include", "/usr/local/cudnn/include"]
    folders += filter(None, env.get("CPATH", "").split(os.pathsep))
    return [*folders, "/usr/local/include", *glob.glob("/usr/include/*-linux-gnu*"), "/usr/include"]


def cudnn_defines(env: Dict[str, str]) -> str:
    """Return the version lines of the cuDNN header that a build would find."""
    for folder in cudnn_header_folders(env):
        for name in ("cudnn_version.h", "cudnn.h"):
            text = system.read(os.path.join(folder, name)) or ""
            lines = re.findall(r"#define\s+CUDNN_(?:MAJOR|MINOR|PATCHLEVEL)\s+\d+", text)
            if lines:
                return "\n".join(lines)
    return ""
