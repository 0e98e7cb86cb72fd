"""Writes a patch that makes a darknet tree run its convolutions with measured cuDNN algorithms.

It adds one header, and sends each call to cudnnConvolutionForward through it. It relies on no
other code of a fork, so it works for all that make this call.
"""

import difflib
import posixpath
import re
from collections.abc import Iterator, Mapping
from importlib import resources

from edgebench.darknet.forks import CONVOLUTION_CALL
from edgebench.darknet.tree import Tree
from edgebench.errors import InputError

Table = Mapping[tuple[int, ...], str]  # This gives an algorithm's name for each convolution's key.

_HEADER = "edgebench_algorithms.h"
_FUNCTION = "edgebench_convolution_forward"
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cu")
_DIRECTIVE = re.compile(rb"\s*#\s*(include|if|el|endif)")
_BY_HAND = "Set the algorithms by hand. `edgebench export RUN --table algorithms` lists them."
_TEMPLATE = """\
/* Written by `edgebench patch`. Write it again after a change of cuDNN, the model or its size. */
#ifndef EDGEBENCH_ALGORITHMS_H
#define EDGEBENCH_ALGORITHMS_H
#if !defined(CUDNN_MAJOR) || CUDNN_MAJOR < 7
#define {function} cudnnConvolutionForward
#else

{code}
static inline cudnnStatus_t {function}(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t input, const void *x,
    cudnnFilterDescriptor_t filter, const void *w, cudnnConvolutionDescriptor_t convolution,
    cudnnConvolutionFwdAlgo_t algorithm, void *workspace, size_t bytes, const void *beta,
    cudnnTensorDescriptor_t output, void *y)
{{
    static EdgebenchRow rows[] = {{
{rows}
    }};
    EdgebenchCall call = {{handle, input, filter, convolution, output,
                          algorithm, workspace, bytes}};
    edgebench_choose(rows, sizeof rows / sizeof *rows, &call);
    return cudnnConvolutionForward(handle, alpha, input, x, filter, w, convolution, call.algorithm,
                                   call.workspace, call.workspace_bytes, beta, output, y);
}}

#endif
#endif
"""


def write(tree: Tree, table: Table, name: str) -> bytes:
    """Return a unified diff for the tree. If the tree has such a patch already, renew its table."""
    changed: dict[str, bytes] = {}
    folders = set()
    for path, data in tree.code.files.items():
        if posixpath.basename(path) == _HEADER:
            folders.add(posixpath.dirname(path))
        elif CONVOLUTION_CALL.search(data):
            changed[path] = _with_header(data, f"{name} cannot be patched: {path}", path)
            folders.add(posixpath.dirname(path))
    if not folders:
        cause = f"{name} cannot be patched: it never calls cudnnConvolutionForward."
        raise InputError(cause, _BY_HAND)
    changed |= {posixpath.join(folder, _HEADER): _header(table) for folder in folders}
    diff = b"".join(
        line
        for path in sorted(changed)
        for line in _diff(path, tree.files.get(path), changed[path])
    )
    if not diff:
        raise InputError(f"{name} already has these algorithms.", "There is nothing to patch.")
    return diff


def _header(table: Table) -> bytes:
    code = resources.files("edgebench.onboard").joinpath("probe/algorithm_table.h").read_text()
    rows = "\n".join(
        f"        {{{{{', '.join(map(str, key))}}},\n         {_constant(algorithm)}, 0, 0}},"
        for key, algorithm in table.items()
    )
    return _TEMPLATE.format(function=_FUNCTION, code=code, rows=rows).encode()


def _constant(algorithm: str) -> str:
    return algorithm if algorithm.isdigit() else f"CUDNN_CONVOLUTION_FWD_ALGO_{algorithm}"


def _with_header(data: bytes, subject: str, path: str) -> bytes:
    """Rename the calls, and include the header after the #include that is last before them."""
    if not path.endswith(_SOURCE_SUFFIXES):
        raise InputError(f"{subject} calls cudnnConvolutionForward in a header.", _BY_HAND)
    renamed = CONVOLUTION_CALL.sub(_FUNCTION.encode(), data)
    if _HEADER.encode() in data:
        return renamed
    lines = _lines(renamed)
    first_call = next(n for n, line in enumerate(lines) if _FUNCTION.encode() in line)
    place, depth = None, 0
    for number, line in enumerate(lines[:first_call], 1):
        directive = match[1] if (match := _DIRECTIVE.match(line)) else None
        if directive == b"include":
            place, depth = number, 0
        elif directive == b"if":
            depth += 1
        elif directive and place and not depth:  # That #include was in a branch, which ends here.
            place = number
        elif directive == b"endif":
            depth -= 1
    if place is None:
        raise InputError(f"{subject} has no #include before its convolution.", _BY_HAND)
    line_end = "\r\n" if lines[place - 1].endswith(b"\r\n") else "\n"
    lines.insert(place, f'#include "{_HEADER}"{line_end}'.encode())
    return b"".join(lines)


def _lines(data: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def _diff(path: str, old: bytes | None, new: bytes) -> Iterator[bytes]:
    names = (b"/dev/null" if old is None else f"a/{path}".encode()), f"b/{path}".encode()
    for line in difflib.diff_bytes(difflib.unified_diff, _lines(old or b""), _lines(new), *names):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
