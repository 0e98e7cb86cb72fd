"""Write a bundle's README: the commands to run, the expected output, and what was measured."""

from collections.abc import Iterable, Iterator, Sequence

from edgebench.analysis.summary import summarize
from edgebench.report import privacy
from edgebench.report.render import markdown
from edgebench.report.render.document import Section
from edgebench.report.render.text import format_number
from edgebench.report.sections import builds, conditions, run, warnings
from edgebench.ship import shell
from edgebench.ship.inputs import MeasuredCase
from edgebench.ship.program import Program

CHECK_IMAGE = "check.ppm"


def write(
    measured: MeasuredCase, program: Program, contents: dict[str, str], own_warnings: Sequence[str]
) -> bytes:
    """The prose is redacted like a page. The commands are not, because they must work."""
    stored, boards = measured.run, privacy.board_names([measured.run.manifest.board])

    def prose(text: str) -> str:
        return markdown.escape(privacy.public(text, boards, [stored]))

    needs = list(program.needs)
    if secrets := shell.secret_variables(measured):
        needs.append(f"Export {', '.join(secrets)}. This bundle does not have the values.")
    blocks = [
        f"# {prose(f'{measured.case.name} on {stored.manifest.board}')}",
        "This folder runs the network as edgebench measured it, and does not need edgebench.",
        *(f"**Warning:** {prose(text)}" for text in own_warnings),
        "## Run it",
        "Copy this folder to the board, and run the commands in it.",
        "\n".join(f"- {prose(text)}" for text in needs),
        *(("Prepare it once:", _code("sh", program.setup)) if program.setup else ()),
        *_clocks(measured),
        "Run the image of the output check:",
        _code("sh", [f"sh run.sh {CHECK_IMAGE} output.bin"]),
        *_expected_output(measured),
        "For an image of your own, run `sh run.sh IMAGE`. It prints the mean time of five warm "
        "passes, and then the best class, or the objects with their boxes in pixels.",
        "## Files",
        "\n".join(f"- `{name}`: {prose(text)}" for name, text in contents.items()),
        "## What was measured",
        *("\n".join(markdown.as_markdown(each)) for each in _measurements(measured)),
    ]
    return ("\n\n".join(blocks) + "\n").encode()


def _code(language: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    fence = markdown.backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _clocks(measured: MeasuredCase) -> Iterator[str]:
    if shell.clock_commands(measured):
        yield "Set the measured power mode and clocks. Do this again after each reboot:"
        yield _code("sh", ["sudo sh clocks.sh"])
    if shell.board_state(measured).clocks_locked is False:
        yield "The clocks were not locked during the measurement."


def _expected_output(measured: MeasuredCase) -> Iterator[str]:
    if not (answer := measured.case.answer):
        yield "The run has no output check for this case, so the right output is not known."
        return
    digests = {index: answer.layers[index] for index in measured.checked_layers}
    yield "Its output should have these lines. Rounding can change the last digits:"
    yield _code(
        "text",
        (
            f"layer {index}: {digest.values} values, sum of squares {digest.squares:.6g}"
            for index, digest in digests.items()
        ),
    )


def _measurements(measured: MeasuredCase) -> list[list[Section]]:
    public = privacy.public_run(measured.run)
    (case,), manifest = public.cases, public.manifest
    summary, state = summarize(case), shell.board_state(measured)
    facts = [("run", f"{manifest.id}, started on {manifest.started_at:%Y-%m-%d}")]
    if latency := summary.latency_ms:
        value = (
            f"{format_number(latency.value)} ms, or {format_number(summary.fps)} passes a second"
        )
        facts.append(("a warm pass, without image decoding or box selection", value))
        if latency.low and latency.high:
            low, high = format_number(latency.low), format_number(latency.high)
            facts.append((f"{case.confidence:.0%} interval", f"{low} to {high} ms"))
    facts += [("launches", str(len(case.launches)))]
    facts += [("the first pass", f"{format_number(summary.cold_ms)} ms")]
    if summary.peak_memory_mb:
        facts.append(("peak memory", f"{format_number(summary.peak_memory_mb)} MB"))
    speed = [Section("Speed", facts=facts), *run.workload_sections(public)]

    # The run's own state is empty where its cases differ, so this case's takes its place.
    environment = manifest.environment.model_copy(update=state.model_dump())
    manifest = manifest.model_copy(update={"environment": environment})
    facts = run.facts(public.model_copy(update={"manifest": manifest}))
    facts = [(name, text) for name, text in facts if name not in ("source", "cfg", "base flags")]
    facts.append(("case variables", " ".join(f"{k}={v}" for k, v in case.variables.items())))
    parts = [conditions.section([case]), builds.section([case]), warnings.section(public)]
    return [speed, [Section("Conditions", facts=facts), *parts]]
