"""Each of NVIDIA's layouts gives the same files, and a damaged archive is never used."""

import tracemalloc
import zipfile

import pytest

from edgebench.onboard.nvidia_archives import UnusableError
from edgebench.onboard.nvidia_files import Files, describe, layout_name
from edgebench.sweep.inputs.nvidia import split_paths
from tests.support.nvidia import cudnn_header, deb_bytes, elf, write

HEADER, LIBRARY = cudnn_header("8.2.1"), elf(183) + b"libcublas.so.10\0"
RUNTIME = {"./usr/lib/aarch64-linux-gnu/libcudnn.so.8": LIBRARY}
DEV = {"./usr/include/aarch64-linux-gnu/cudnn_v8.h": HEADER, "./usr/lib/libcudnn_static_v8.a": b"x"}
PLAIN = {"include/cudnn.h": HEADER, "lib/libcudnn.so.8": LIBRARY}


def described(*paths):
    return describe(Files("cudnn", list(map(str, paths))))


def test_every_layout_gives_the_same_contents(tmp_path):
    ending = "_8.2.1.32-1+cuda10.2_arm64.deb"
    runtime = write(tmp_path / "debs" / f"libcudnn8{ending}", RUNTIME)
    dev = write(tmp_path / "debs" / f"libcudnn8-dev{ending}", DEV)
    (tmp_path / "debs" / f"libcudnn8-samples{ending}").write_text("never opened")
    nested = {f"./var/repo/{each.name}": each.read_bytes() for each in (runtime, dev)}
    layouts = [
        runtime,
        dev,
        tmp_path / "debs",
        tmp_path / "debs/libcudnn8[-_][d8]*.deb",
        write(tmp_path / "cudnn-local-tegra-repo_1.0-1_arm64.deb", nested),
        write(
            tmp_path / "a.tgz",
            {"cuda/include/cudnn.h": HEADER, "cuda/lib64/libcudnn.so.8": LIBRARY},
        ),
        write(tmp_path / "a.tar.xz", {f"a-archive/{name}": data for name, data in PLAIN.items()}),
        write(tmp_path / "a.whl", {f"nvidia/cudnn/{name}": data for name, data in PLAIN.items()}),
        write(tmp_path / "unpacked", RUNTIME | DEV),
    ]
    expected = described(write(tmp_path / "folder", PLAIN))
    assert (expected["version"], expected["machines"]) == ("8.2.1", ["aarch64"])
    assert (expected["programs"], expected["cuda_majors"]) == (["lib64/libcudnn.so.8"], [10])
    assert [described(path) for path in layouts] == [expected] * len(layouts)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("./usr/local/cuda-10.0/targets/aarch64-linux/include/crt/a.h", "include/crt/a.h"),
        ("./usr/include/cublas_v2.h", "include/cublas_v2.h"),
        ("usr/local/cuda-12.2/compat/libcuda.so.1.1", "compat/libcuda.so.1.1"),
        ("nvidia/cu13/nvvm/bin/cicc", "nvvm/bin/cicc"),
        ("cuda/lib64/stubs/libcuda.so", "lib64/stubs/libcuda.so"),
        ("cuda/lib64/stubs/libcublas.so", None),
        ("cuda/samples/common/include/helper.h", None),
        ("cuda/include/cudnn.h", None),
        ("env/lib/libcurl.so.4", None),
        ("cuda/include/../../../outside.h", None),
    ],
)
def test_a_toolkit_keeps_only_what_darknet_needs(path, name):
    assert layout_name("cuda", path) == name


@pytest.mark.parametrize("name", ["a.deb", "a.tgz", "a.tar.xz", "a.whl"])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, name):
    path = write(tmp_path / name, PLAIN)
    whole = path.read_bytes()
    for length in (0, 30, len(whole) // 2, len(whole) - (80 if name == "a.deb" else 5)):
        path.write_bytes(whole[:length])
        with pytest.raises(UnusableError, match=f"{name} is not a complete"):
            described(path)


def test_two_versions_in_one_value_are_refused(tmp_path):
    both = write(tmp_path / "both", PLAIN | {"include/cudnn_v7.h": cudnn_header("7.6.3")})
    with pytest.raises(UnusableError, match=r"two different copies of cudnn\.h"):
        described(both)


def test_zstd_gets_a_remedy(tmp_path):
    data = deb_bytes(PLAIN).replace(b"\xfd7zXZ", b"\x28\xb5\x2f\xfd\0")
    (tmp_path / "a.deb").write_bytes(data)
    with pytest.raises(UnusableError, match="dpkg -x"):
        described(tmp_path / "a.deb")


def test_a_large_library_is_never_held_in_memory(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        wheel.writestr("lib/libcudnn.so.8", bytes(24 << 20))
    tracemalloc.start()
    try:
        assert described(tmp_path / "a.whl")["unpacked_bytes"] == 24 << 20
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_a_plus_joins_paths_but_not_inside_a_name():
    names = ["a_7.6-1+cuda10.0_arm64.deb", "b+c.whl", "dir"]
    assert split_paths("+".join(names) + "+/y") == [*names, "/y"]
    assert split_paths("dir+~/lib") == ["dir", "~/lib"]
