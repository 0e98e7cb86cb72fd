"""What a tree's Makefile lets one set."""

import re
from collections.abc import Collection
from dataclasses import dataclass

_ASSIGNMENT = re.compile(
    r"^(?P<indent>[ \t]*)(?:override[ \t]+)?(?P<rest>(?:export[ \t]+)?(?P<name>[A-Za-z_]\w*)"
    r"[ \t]*(?P<operator>[:?+]?=)(?P<value>.*))",
    re.MULTILINE,
)
_CONDITION = re.compile(
    r"^\s*(?:else\s+)?ifn?eq\s*\(\s*\$[({](\w+)[)}]\s*,\s*([^)]*?)\s*\)", re.MULTILINE
)


@dataclass(frozen=True)
class Makefile:
    text: str

    @property
    def variables(self) -> frozenset[str]:
        assigned = {found["name"] for found in _ASSIGNMENT.finditer(self.text)}
        return frozenset(assigned | {name for name, _ in _CONDITION.findall(self.text)})

    @property
    def switches(self) -> frozenset[str]:
        """The variables that are only ever compared with 0 or 1."""
        tests = _CONDITION.findall(self.text)
        others = {name for name, value in tests if value not in ("0", "1")}
        return frozenset({name for name, _ in tests} - others)

    def last_value(self, name: str) -> str | None:
        values = [f["value"].strip() for f in _ASSIGNMENT.finditer(self.text) if f["name"] == name]
        return values[-1] if values else None

    @property
    def linker(self) -> str:
        """The variable whose program links darknet."""
        found = re.search(
            r"^(?:\$\(EXEC\)|darknet)\s*:.*\n\t@?\$\((\w+)\)", self.text, re.MULTILINE
        )
        return found[1] if found else "CC"

    @property
    def compilers(self) -> list[str]:
        """The variables for them that only ever start a command, so that another can go before."""

        def uses(name: str, before: str = "") -> int:
            return len(re.findall(rf"{before}\$[({{]{name}[)}}]", self.text, re.MULTILINE))

        return [n for n in ("CC", "CPP", "CXX", "NVCC") if 0 < uses(n) == uses(n, r"^\t@?")]

    def yielding_to(self, names: Collection[str]) -> str:
        """The text, changed so that make's command line means what the user meant by it.

        A value from there silences the Makefile's `+=` lines, so CFLAGS=-O2 would also take away
        -fopenmp; and an `override` would silence the value. ARCH is the exception: its `+=` adds
        an architecture that the board does not have.
        """

        def rewrite(found: re.Match[str]) -> str:
            if found["name"] not in names:
                return found[0]
            appends = found["operator"] == "+=" and found["name"] != "ARCH"
            return found["indent"] + ("override " if appends else "") + found["rest"]

        return _ASSIGNMENT.sub(rewrite, self.text)
