"""Run the walk-through for someone with no earlier run, on a stand-in with imitations of cuDNN."""

import shlex

import pytest

from tests.support import boards
from tests.support.cudnn import make_cudnn, make_cudnn_standin
from tests.test_docs import blocks, nano  # noqa: F401


@pytest.mark.slow
def test_it_finds_the_cause_and_confirms_the_fix(lab, nano):  # noqa: F811
    boards.flash(nano, "4.4")
    make_cudnn_standin(lab.home / "darknet")
    make_cudnn(lab.home / "cudnn-7.6.3", "7.6.3")
    system = make_cudnn(lab.home / "system", "8.0.0")
    makefile = lab.home / "darknet/Makefile"
    text = makefile.read_text().replace("/usr/local/cudnn/include", f"{system}/include")
    makefile.write_text(
        text.replace("/usr/local/cudnn/lib64", f"{system}/lib -Wl,-rpath,{system}/lib")
    )
    lab.write("slow.toml", blocks("docs/slow.md", "toml")[0])
    lines = "".join(blocks("docs/slow.md", "sh")).splitlines()
    sweep, cause, _, _, confirmed, report = (lab.run(*shlex.split(line)[1:]).out for line in lines)
    assert "complete, 4 ok" in sweep
    for code in ("algorithm-changed", "known-cudnn-8.0"):
        assert f"- {code}: " in cause
        assert f"- {code}: " in report
    assert "CUDNN=0 takes 20.0 ms in place of 49.0 ms" in " ".join(cause.split())
    assert "| libraries loaded | cuDNN 7.6.3 | cuDNN 8.0.0 |" in report
    assert confirmed.startswith("fixed:patch=fastest is 2.88x faster")
    assert "The output is the same" in confirmed
