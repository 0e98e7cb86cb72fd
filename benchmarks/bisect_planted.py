"""Check that `bisect` names a planted commit in real darknet, locally and through sshd.

The repository has the distribution's darknet and twelve commits. The sixth does not build, and the
ninth multiplies the matrices of yolov3-tiny's layer 12 twice. Every commit changes code, so each
step needs a build. With ccache on PATH, each board compiles darknet only once.

Give `local` or `sshd` to try only that board.
"""

import os
import sys

from benchmarks.support.laptop import debian_darknet, edgebench, laptop, write_tree
from tests.support.history import Repository
from tests.support.sshd import Sshd

SIZE, LAYER = 96, 12
GEMM = "gemm(0,0,m,n,k,1,a,k,b,n,1,c,n);"
AGAIN = f"if (net.index == {LAYER}) {{ fill_cpu(m*n, 0, c, 1); {GEMM} }}"
CHANGES = {
    6: ("src/list.c", '#include "list.h"', '#include "lists.h"'),
    7: ("src/list.c", '#include "lists.h"', '#include "list.h" /* mended */'),
    9: ("src/convolutional_layer.c", GEMM, f"{GEMM} {AGAIN}"),
}


def twelve_commits(folder):
    repository = Repository(write_tree(debian_darknet(), folder))
    commits = [repository.commit("Start")]
    for number in range(1, 13):
        start = "list *make_list()"
        unused = "src/list.c", start, f"int unused{number}(void) {{ return {number}; }}\n{start}"
        commits.append(repository.commit(f"Change {number}", *CHANGES.get(number, unused)))
    return commits


def bisect(lab, board, commits):
    ends = "--good", commits[0], "--bad", commits[-1]
    case = "--model", "yolov3-tiny", "--size", SIZE, "--flag", "OPENMP=0"
    source = "--source", lab.cwd / "darknet"
    done = edgebench("bisect", "--board", board, *source, *ends, *case, "--json")
    result = done.json
    steps = [f"{commits.index(step['commit'])} {step['verdict']}" for step in result["steps"]]
    layers = [layer["index"] for layer in result["layers"]]
    low, high = result["interval"]
    print(f"{board}: commit {commits.index(result['first_bad'])}, in {done.wall_s:.0f} s")
    print(f"  {result['ratio']:.2f}x ({low:.2f} - {high:.2f}); layers that moved: {layers}")
    print(f"  steps: {', '.join(steps)}")
    return result["first_bad"] == commits[9] and layers[:1] == [LAYER]


def main(boards):
    path = os.environ["PATH"]
    with laptop() as (lab, _):
        commits = twelve_commits(lab.cwd / "darknet")
        server = Sshd(lab.home / "server", options=[f'SetEnv "PATH={path}"'])
        try:
            lab.add_board("sshd", server)
            is_right = [bisect(lab, board, commits) for board in boards]
        finally:
            server.stop()
    sys.exit(None if all(is_right) else "bisect did not name the planted commit and layer.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["local", "sshd"])
