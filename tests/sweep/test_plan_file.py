"""Test how a plan file is read. No board is needed."""

import pytest

from edgebench.errors import InputError
from edgebench.sweep.options import WorkloadOptions
from edgebench.sweep.plan_file import read_options
from tests.support.tools import PROJECT
from tests.test_docs import blocks

EXAMPLE = blocks("docs/plans.md", "toml")[0]


def read(lab, text, workload="sweep", **given):
    return read_options(workload, {"plan": str(lab.write("plans/p.toml", text)), **given})


def test_a_setup_lays_its_keys_over_the_top_level(lab):
    request, rest = read(lab, EXAMPLE)
    assert rest == {"board": ("nano",)}
    assert request.exclude == ({"setup": ("no-cudnn",), "size": ("608x608",)},)
    assert {name: (own.flags, own.cudnn) for name, own in request.setups.items()} == {
        "stock": ({"GPU": ("1",), "CUDNN": ("1",)}, ()),
        "old-cudnn": ({"GPU": ("1",), "CUDNN": ("1",)}, ("board:~/cudnn-7.6.3",)),
        "no-cudnn": ({"GPU": ("1",), "CUDNN": ("0",)}, ()),
    }
    assert {own.sizes for own in request.setups.values()} == {("416x416", "608x608")}


def test_the_command_line_wins(lab):
    text = "max_clocks = true\nrebuild = true\n" + EXAMPLE + "size = 96\n"
    given = {"size": ("128",), "flag": ("CUDNN=2", "CUDNN=3"), "board": ("pi",), "model": ()}
    request, rest = read(lab, text, max_clocks=False, rebuild=False, **given)
    own = request.setups["no-cudnn"]
    assert (own.sizes, own.flags) == (("128x128",), {"GPU": ("1",), "CUDNN": ("2", "3")})
    assert (own.models, own.max_clocks, own.rebuild) == (("yolov4-tiny",), False, True)
    assert rest["board"] == ("pi",)


def test_paths_are_relative_to_the_file(lab):
    folder = lab.write("plans/my.cfg", "").parent
    lab.write("cfg/yolov3.cfg", "")  # The current folder must not matter.
    text = """
        source = ["../darknet@v1", "distro", "board:darknet", "github:a/b@c", "git@h:a/b", "~/d"]
        model = ["my.cfg=w/my.weights", "cfg/yolov3.cfg", "nets/gone.cfg", "tiny=board:t.weights"]
        patch = "a.patch"
        image = "/a.png"
        input = "road.mp4"
        cudnn = ["system", "v7-1+cuda10.deb+dev.deb", "board:a.deb+b.deb"]
    """
    request, _ = read(lab, text, "pipeline")
    assert request.sources == (
        *(f"{folder}/../darknet@v1", "distro", "board:darknet", "github:a/b@c", "git@h:a/b"),
        f"{lab.home}/d",
    )
    assert request.models == (
        *(f"{folder}/my.cfg={folder}/w/my.weights", "yolov3", f"{folder}/nets/gone.cfg"),
        "tiny=board:t.weights",
    )
    assert (request.patches, str(request.image)) == ((folder / "a.patch",), "/a.png")
    assert request.workload_options == {"input": (folder / "road.mp4",)}
    packages = f"{folder}/v7-1+cuda10.deb+{folder}/dev.deb"
    assert request.cudnn == ("system", packages, "board:a.deb+b.deb")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("# sizes\n\nsizes = 1", 3, "Unknown key 'sizes'. Did you mean size?"),
        ("max-clocks = true", 1, "Did you mean max_clocks?"),
        ("[setup.a]\nsize = 96\n[setup.b]\nsize = [\n96,\n]\nflags = {}", 7, "Did you mean flag?"),
        ("size = 96\n[setups.a]", 2, "Did you mean setup?"),
        ("[setup.a]\nCUDNN = 0", 2, "flag = {CUDNN = ...}"),
        ("[setup.a]\n\nlaunches = 3", 3, "cannot differ between setups"),
        ("[setup.a]\nmax_clocks = true", 2, "cannot differ between setups"),
        ("[setup.a]\nexclude = []", 2, "Move it above"),
        ("[setup.cudnn-7.6]", 1, '[setup."cudnn-7.6"]'),
        ('[setup."a b"]', 1, "cannot be the name"),
        ("[setup]\nsize = 96", 2, "[setup.NAME]"),
        ("[[setup]]\nsize = 96", 1, "[setup.NAME]"),
        ('duration = "1h"', 1, "a key of `soak`"),
        ("dry_run = true", 1, "--dry-run"),
        ('seed = 1\nsize = "big"', 2, "size 'big' is not a size"),
        ("launches = [1, 2]", 1, "Give one value"),
        ("size = []", 1, "no values"),
        ("size = {a = 1}", 1, "was given a table"),
        ('flag = "GPU=1"', 1, "needs a table"),
        ("flag = {GPU = {a = 1}}", 1, "was given a table"),
        ('max_clocks = "yes"', 1, "true or false"),
        ('patch = "a\\u0000"', 1, "control character"),
        ("exclude = [\n{size = 96},\n{siz = 96},\n]", 3, "Did you mean size?"),
        ("[[exclude]]\nsize = 96\n[[exclude]]\npasses = 1", 4, "unknown key 'passes'"),
        ('exclude = [{setup = "stok"}]\n[setup.stock]', 1, "Did you mean stock?"),
        ("exclude = [{}]", 1, "must name some cases"),
    ],
)
def test_an_error_names_the_line_and_the_fix(lab, text, line, words):
    with pytest.raises(InputError) as error:
        read(lab, text)
    assert f"p.toml, line {line}: " in error.value.cause
    assert words in str(error.value)


def test_a_bad_plan_exits_with_2_before_any_board_is_contacted(lab):
    for text, words in (("board = 'b'\nmodle = 'a'", "line 2"), ("a = ", "TOML"), ("", "empty")):
        assert words in lab.refused("sweep", "--plan", lab.write("p.toml", text))
    assert "Cannot read" in lab.refused("soak", "--plan", "none.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_plan_saved_on_windows(lab, encoding):
    path = lab.cwd / "p.toml"
    path.write_bytes('label = "café"\r\n[setup.a]\r\nsize = 96\r\n'.encode(encoding))
    request, _ = read_options("sweep", {"plan": str(path)})
    assert (request.label, request.setups["a"].sizes) == ("café", ("96x96",))


def test_a_number_stays_as_it_is_typed(lab):
    request, _ = read(lab, "label = 4.10\nenv = {A = [0.50, 1e-3]}")
    assert (request.label, request.env) == ("4.10", {"A": ("0.50", "1e-3")})


def test_the_manual_lists_the_keys_of_a_setup():
    rows = (PROJECT / "docs/plans.md").read_text().split("| keys |")[1].split("| all others")[0]
    assert set(rows.split("`")[1::2]) == WorkloadOptions().keywords_of_a_setup()
