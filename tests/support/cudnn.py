"""Imitation cuDNN libraries, and stand-in darknets that call them. See tests/standin/README.md."""

import shutil
import subprocess

from tests.support.lab import STANDIN, make_standin


def make_cudnn(folder, version):
    """Make `folder/include` and `folder/lib` for a version such as "8.0.0", and return `folder`."""
    major, minor, patch = map(int, version.split("."))
    include, lib = folder / "include", folder / "lib"
    include.mkdir(parents=True)
    lib.mkdir()
    packed = major * (10_000 if major >= 9 else 1000) + minor * 100 + patch
    numbers = {"MAJOR": major, "MINOR": minor, "PATCHLEVEL": patch, "VERSION": packed}
    defines = "".join(f"#define CUDNN_{name} {number}\n" for name, number in numbers.items())
    header = (STANDIN / "libcudnn/cudnn.h").read_text()
    if major >= 8:
        (include / "cudnn_version.h").write_text(defines)
    else:
        header = header.replace('#include "cudnn_version.h"\n', defines)
    (include / "cudnn.h").write_text(header)
    soname, file = f"libcudnn.so.{major}", f"libcudnn.so.{version}"
    options = ["-shared", "-fPIC", f"-I{include}", f"-Wl,-soname,{soname}", "-o", lib / file]
    code = (STANDIN / "libcudnn/cudnn.c").read_bytes()
    subprocess.run(["gcc", *options, "-xc", "-"], input=code, check=True)
    (lib / soname).symlink_to(file)
    (lib / "libcudnn.so").symlink_to(soname)
    return folder


def make_cudnn_standin(folder, face="cuda"):
    """Make the stand-in `cuda` or `cmake`, with convolutions that include and link cuDNN."""
    make_standin(folder, face)
    shutil.copytree(STANDIN / "with_cudnn", folder, dirs_exist_ok=True)
    return folder
