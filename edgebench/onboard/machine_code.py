"""Describes the machine code of each type of layer, apart from where the linker put it.

If two builds have the same code for a layer and another placement, that alone can change its time.
An address that is not recognised here makes the code look different, which claims nothing.
"""

import hashlib
import re
from pathlib import Path
from typing import Dict, Iterable, List, Set, Tuple

from . import system, toolchain
from .protocol import Json

_CACHE_LINE = 64
_FUNCTION = re.compile(r"^[0-9a-f]+ <(\S+)>:$", re.M)
_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(.+)$", re.M)
_LAYER = re.compile(r"forward_([a-z0-9_]+?)(?:_old)?_layer(?!\w*_gpu)")
_NETWORK = re.compile(r"forward_network(?!\w*_gpu)")  # A layer's time includes a turn of its loop.
_PADDING = re.compile(r"(data16 |cs )*nop|xchg +%ax,%ax")
_ADDRESS = re.compile(r"\b([0-9a-f]+) <([^>+-]+)([+-]0x[0-9a-f]+)?>")
# x86 reaches data relative to the instruction. 32-bit ARM keeps addresses among the instructions.
_DISTANCE = re.compile(r"-?0x[0-9a-f]+(?=\(%rip\))|(?<=\[pc, )#-?\d+|(?<=^\.word)\s.*")
# 64-bit ARM loads the page of an address into a register, and then adds the rest.
_PAGE = re.compile(r"adrp\s+(x\d+)")
_IN_PAGE = re.compile(r"\[(x\d+)(?:, #\w+)?\]|(?<=, )(x\d+), #0x[0-9a-f]+$")
_WRITTEN = re.compile(r"(?!st|cm|cb|tb|tst)\S+\s+[xw](\d+),")

_Function = Tuple[List[str], List[int], Set[str]]  # instructions, loop offsets, names that it uses


def kernels(program: Path) -> Dict[str, Json]:
    """Return the digests of each type of layer. A stripped program has none, as without objdump."""
    argv = ["objdump", "-d", "--no-show-raw-insn", "-j", ".text", str(program)]
    return of_listing(system.output_of(argv, toolchain.environment()))


def of_listing(listing: str) -> Dict[str, Json]:
    parts = _FUNCTION.split(listing)
    bodies: Dict[str, str] = {}
    for name, body in zip(parts[1::2], parts[2::2]):
        bodies[name] = bodies.get(name, "") + body  # Static functions can share a name.
    roots: Dict[str, List[str]] = {}
    copies: Dict[str, List[str]] = {}  # The compiler makes these, such as gemm._omp_fn.0.
    for name in bodies:
        copies.setdefault(name.partition(".")[0], []).append(name)
        match = _LAYER.search(name)
        if match:
            roots.setdefault(match.group(1), []).append(name)
    network = list(filter(_NETWORK.search, bodies))
    functions: Dict[str, _Function] = {}
    digests = {}
    for layer_type, names in roots.items():
        used, waiting = set(), [*names, *network]
        while waiting:
            name = waiting.pop()
            if name in bodies and name not in used:
                used.add(name)
                functions[name] = functions.get(name) or _without_addresses(bodies[name])
                waiting += [*functions[name][2], *copies.get(name, ())]
        digests[layer_type] = {
            "code": _digest((name, functions[name][0]) for name in sorted(used)),
            "placement": _digest(functions[name][1] for name in sorted(used)),
        }
    return digests


def _without_addresses(body: str) -> _Function:
    """Drop a function's padding, and name each jump's target by its instruction's number."""
    numbers: Dict[int, int] = {}
    rows: List[Tuple[int, str]] = []
    for digits, text in _INSTRUCTION.findall(body):
        numbers[int(digits, 16)] = len(rows)
        if not _PADDING.match(text):
            rows.append((int(digits, 16), text.strip()))
    instructions, loops, names = [], [], set()
    pages: Set[str] = set()
    for address, text in rows:
        page, reference = _PAGE.match(text), _ADDRESS.search(text)
        if page:
            text = page.group(0)
        elif reference:
            digits, name, offset = reference.groups()
            target = int(digits, 16)
            if target in numbers:
                name = "@{}".format(numbers[target])
                if target <= address:
                    loops.append(target % _CACHE_LINE)
            elif offset and not re.match(r"j|b|cb|tb|call", text):
                name = "data"  # objdump names a constant after whatever symbol is before it.
            names.add(name)
            text = text[: reference.start()] + name
        in_page = _IN_PAGE.search(text)
        if in_page and pages.intersection(in_page.groups()):
            text = text[: in_page.start()] + (in_page.group(1) or in_page.group(2))
        written = _WRITTEN.match(text)
        if page:
            pages.add(page.group(1))
        elif written:
            pages.discard("x" + written.group(1))
        instructions.append(_DISTANCE.sub("", text))
    return instructions, loops, names


def _digest(values: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(values)).encode()).hexdigest()[:16]
