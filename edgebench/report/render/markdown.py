"""This module renders a document as Markdown."""

import re
from collections.abc import Iterator, Sequence

from edgebench.report.render.document import Section, Table, flatten

_LINK = re.compile(r"(https://github\.com/[\w./-]*\w)")
_BLOCK_MARKUP = re.compile(r"^\s*(\d+(?=[.)] )|(?=[#>+-]))")


def as_markdown(sections: Sequence[Section]) -> Iterator[str]:
    for number, (depth, section) in enumerate(flatten(sections)):
        heading = "#" * min(4 + depth, 6) if number else "###"
        if section.title:
            if number:
                yield ""
            yield f"{heading} {escape(section.title)}"
        facts = [_item(f"{name}: {value}") for name, value in section.facts]
        lead = [_item(section.lead)] if section.lead else []
        fence = backticks(section.verbatim, 3)
        code = [fence, *section.verbatim.split("\n"), fence] if section.verbatim else []
        for lines in ([*facts, *lead], _table(section.table), code, list(_notes(section))):
            if lines:
                yield from ("", *lines)


def backticks(code: str, fewest: int) -> str:
    """Return a row of backticks that is longer than any in the code, so that none ends it."""
    return "`" * max([fewest, *(len(row) + 1 for row in re.findall("`+", code))])


def _table(table: Table) -> list[str]:
    if not table.rows:
        return []
    (header, *rows), align = table.as_strings()
    if any(row.warning_codes for row in table.rows):
        header, align = [*header, "warnings"], align + "<"
        for cells, row in zip(rows, table.rows, strict=True):
            cells.append(", ".join(row.warning_codes) or "-")
    rule = ["---:" if side == ">" else "---" for side in align]
    return [f"| {' | '.join(map(escape, cells))} |" for cells in (header, rule, *rows)]


def _notes(section: Section) -> Iterator[str]:
    for note in section.notes:
        prose, command = note.split_command()
        line = _item(f"{note.code}: {prose}" if note.code else prose)
        quote = backticks(command, 1)
        yield f"{line}{quote}{command}{quote}" if command else line
        if note.subjects:
            yield "  " + _item(f"Applies to: {'; '.join(note.subjects)}")
    yield from map(_item, section.footnotes)


def _item(text: str) -> str:
    """Return an item of a list. Its text cannot start a heading, a quote or another list."""
    parts = _LINK.split(text)
    linked = "".join(f"<{part}>" if n % 2 else escape(part) for n, part in enumerate(parts))
    return "- " + _BLOCK_MARKUP.sub(r"\1\\", linked)


def escape(text: str) -> str:
    """Keep text from becoming markup, ending a cell, or mentioning a person or an issue."""
    text = re.sub(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", text)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace("\n", " ")
    return re.sub(r"([@#])(?=\w)", r"\1<!-- -->", text)
