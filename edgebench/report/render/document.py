"""A document is a list of sections. terminal.py, markdown.py and html.py each render it.

Every string here is plain text, which the renderer escapes. The only markup is the SVG of a plot.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from edgebench.report.render.text import BLANK
from edgebench.store.records.base import RunWarning

_MAX_FOLDS = 4


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # A page shows it in small type under the text. Plain text puts it in brackets.
    warnings: Sequence[RunWarning] = ()
    # Only a page shows these.
    href: str = ""
    tone: str = ""  # a status or a verdict, which selects a colour
    bar: float | None = None  # the length of a bar, from 0 to 1

    def __str__(self) -> str:
        return f"{self.text} ({self.note})" if self.note else self.text


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell | str]
    # Only a page shows these.
    tooltip: str = ""
    highlight: str = ""  # why the row is highlighted, such as "best"

    @property
    def warning_codes(self) -> list[str]:
        cells = [cell for cell in self.cells if isinstance(cell, Cell)]
        return list(dict.fromkeys(warning.code for cell in cells for warning in cell.warnings))


@dataclass(frozen=True)
class Table:
    """Every renderer leaves out the columns in which all cells are blank."""

    header: Sequence[str] = ()
    align: str = ""  # `<` for a column of text and `>` for a column of numbers
    rows: Sequence[Row] = ()

    def without_blank_columns(self) -> Self:
        columns = range(len(self.header))
        kept = [n for n in columns if any(row.cells[n] != BLANK for row in self.rows)]
        return replace(
            self,
            header=[self.header[n] for n in kept],
            align="".join(self.align[n] for n in kept),
            rows=[replace(row, cells=[row.cells[n] for n in kept]) for row in self.rows],
        )

    def as_strings(self) -> tuple[list[list[str]], str]:
        """Return the header and the rows as lists of strings, and the alignment of the columns."""
        rows = [Row(list(map(str, row.cells))) for row in self.rows]
        plain = replace(self, rows=rows).without_blank_columns()
        return [list(plain.header), *(list(map(str, row.cells)) for row in plain.rows)], plain.align


@dataclass(frozen=True)
class Note:
    """A note is an item of a list, such as a warning, an error or a finding."""

    text: str
    code: str = ""
    subjects: Sequence[str] = ()  # the cases that it applies to
    command: str = ""

    def split_command(self) -> tuple[str, str]:
        """Return the prose and the command at its end, if any. A command is never wrapped."""
        if self.command:
            return self.text.replace(self.command, "").rstrip() + " ", self.command
        match = re.search(r"(?<=: )edgebench .*$", self.text)
        return (self.text[: match.start()], match[0]) if match else (self.text, "")


@dataclass(frozen=True)
class InlinePlot:
    kind: str
    name: str
    title: str
    model_index: int | None  # which model of the run it shows, if it shows one
    wide_svg: str
    narrow_svg: str  # the same plot, laid out for a phone
    href: str  # of its SVG file, if it has one


@dataclass(frozen=True)
class Section:
    """Every renderer leaves out a section that has nothing but a title."""

    title: str = ""
    table: Table = Table()
    lead: str = ""  # a paragraph above the table
    facts: Sequence[tuple[str, Cell | str]] = ()  # names and values, below the main title
    notes: Sequence[Note] = ()
    footnotes: Sequence[str] = ()
    sections: Sequence["Section"] = ()
    verbatim: str = ""  # a command or a log, which only a page and Markdown show
    # Only a page shows these.
    plots: Sequence[InlinePlot] = ()
    downloads: Sequence[tuple[str, str]] = ()  # the name and the address of each file
    folded: bool = False
    is_warning: bool = False

    @property
    def is_empty(self) -> bool:
        texts = self.lead, self.facts, self.notes, self.footnotes, self.verbatim
        has_content = any((*texts, self.table.rows, self.plots, self.downloads))
        return not has_content and all(each.is_empty for each in self.sections)


def fold_all(title: str, sections: Iterable[Section]) -> list[Section]:
    """Fold each section. If there are many, put them into one more fold with this title."""
    folds = [replace(section, folded=True) for section in sections if not section.is_empty]
    return [Section(title, sections=folds, folded=True)] if len(folds) > _MAX_FOLDS else folds


def flatten(sections: Sequence[Section], depth: int = 0) -> Iterator[tuple[int, Section]]:
    """Yield every section that is not empty in reading order, with its depth."""
    for section in sections:
        if not section.is_empty:
            yield depth, section
            yield from flatten(section.sections, depth + 1)
