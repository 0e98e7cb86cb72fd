"""Rewrites the README's output and plots from results/example. A test holds them to it."""

import re
from pathlib import Path

import edgebench
from edgebench.report import plot_files

PROJECT = Path(__file__).parent.parent


def main() -> None:
    run = edgebench.open_store(PROJECT / "results/example").run("demo")
    figures, readme = run.figures(), PROJECT / "README.md"

    def picture(found: re.Match[str]) -> str:
        path, figure = found[1], figures[found[2]]
        (PROJECT / path).parent.mkdir(exist_ok=True)
        (PROJECT / path).write_bytes(plot_files.render(figure, "png"))
        return f"![{figure.get_label()}]({path})"

    text = re.sub(r"(?ms)^```text\n.*?^```", lambda _: f"```text\n{run}\n```", readme.read_text())
    readme.write_text(re.sub(r"!\[.*?\]\((docs/plots/(\w+)\.png)\)", picture, text))


if __name__ == "__main__":
    main()
