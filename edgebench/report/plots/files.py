"""A figure as the bytes of a file. The same figure always gives the same bytes."""

import io

from matplotlib.figure import Figure

from edgebench.report.plots import theme

_UNDATED: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}


def render(figure: Figure, form: str, dpi: int = 200, text_as_text: bool = False) -> bytes:
    data = io.BytesIO()
    with theme.applied(text_as_text):
        figure.savefig(data, format=form, dpi=dpi, metadata=_UNDATED[form])
    return data.getvalue()
