"""Small archives with the layouts of NVIDIA's, and a CUDA toolkit that only looks like one."""

import io
import re
import subprocess
import tarfile
import zipfile

from tests.support import tools


def shared_library(path, code="", *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soname = re.match(r".*\.so\.\d+", path.name)[0]
    argv = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{soname}", "-o", path, "-xc", "-", *options]
    subprocess.run(argv, input=code.encode(), check=True)
    return path


def elf(machine):
    """Return the start of a library for a processor: 62 is x86-64, 183 aarch64, 21 PowerPC."""
    return b"\x7fELF" + bytes(14) + machine.to_bytes(2, "little")


def cudnn_header(version):
    numbers = zip(("MAJOR", "MINOR", "PATCHLEVEL"), version.split("."), strict=True)
    return "".join(f"#define CUDNN_{name} {number}\n" for name, number in numbers).encode()


def tar_bytes(files, compression="xz"):
    """A value is a file's bytes, or the target of a link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as tar:
        for name, value in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(value, str):
                entry.type, entry.linkname, value = tarfile.SYMTYPE, value, b""
            entry.size = len(value)
            tar.addfile(entry, io.BytesIO(value))
    return buffer.getvalue()


def deb_bytes(files):
    parts = {"debian-binary": b"2.0\n", "control.tar.gz": b"odd", "data.tar.xz": tar_bytes(files)}
    data = b"!<arch>\n"
    for name, part in (parts | {"_gpgbuilder": b"a signature"}).items():
        header = f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(part):<10}`\n"
        data += header.encode() + part + b"\n" * (len(part) % 2)
    return data


def write(path, files):
    """Write a deb, a wheel, a tar file or a folder, as the name says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".whl":
        with zipfile.ZipFile(path, "w") as wheel:
            for name, data in files.items():
                wheel.writestr(name, data)
    elif path.suffix in (".deb", ".xz", ".tgz"):
        compression = "gz" if path.suffix == ".tgz" else "xz"
        path.write_bytes(
            deb_bytes(files) if path.suffix == ".deb" else tar_bytes(files, compression)
        )
    else:
        for name, data in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(data)
    return path


def cudnn_debs(folder, installed):
    """Pack the result of `make_cudnn` as JetPack does. Return the runtime deb."""
    (library,) = installed.glob("lib/libcudnn.so.*.*")
    version = library.name.partition(".so.")[2]
    major, ending = version[0], f"_{version}.28-1_arm64.deb"
    headers = {
        f"./usr/include/aarch64-linux-gnu/{each.stem}_v{major}.h": each.read_bytes()
        for each in installed.glob("include/*.h")
    }
    write(folder / f"libcudnn{major}-dev{ending}", headers)
    libraries = {
        f"./usr/lib/aarch64-linux-gnu/{library.name}": library.read_bytes(),
        f"./usr/lib/aarch64-linux-gnu/libcudnn.so.{major}": library.name,
    }
    return write(folder / f"libcudnn{major}{ending}", libraries)


def toolkit_files(version, library=b""):
    major, minor = map(int, version.split("."))
    define = f"#define CUDART_VERSION {1000 * major + 10 * minor}\n"
    names = (f"lib64/lib{name}.so.{major}" for name in ("cudart", "cublas", "curand"))
    files = {"include/cuda_runtime_api.h": define.encode(), "bin/nvcc": b"", "nvvm/bin/cicc": b""}
    return files | dict.fromkeys(names, library)


def path_with_nvcc(folder, version="10.2"):
    """Return a PATH whose nvcc only prints a version. The machine's own may suit no old cuDNN."""
    write(folder, {"bin/nvcc": f"#!/bin/sh\necho release {version}, V{version}.0\n".encode()})
    (folder / "bin/nvcc").chmod(0o755)
    return f"{folder}/bin:{tools.PATH}"
