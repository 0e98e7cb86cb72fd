"""This module shows a recommendation as text, on a page and as JSON."""

import shlex
from collections.abc import Callable
from dataclasses import asdict

from edgebench.analysis.best import advice
from edgebench.analysis.best.choices import Choice
from edgebench.analysis.best.recommendation import Limits, Miss, Recommendation
from edgebench.analysis.workload import RateBasis
from edgebench.notation import join_commas
from edgebench.report.labels import format_interval
from edgebench.report.render.document import Cell, Note, Row, Section, Table
from edgebench.report.render.text import BLANK, format_count, format_list, format_number
from edgebench.report.sections.run_json import Json
from edgebench.report.warning_words import in_words

BASIS_WORDS: dict[RateBasis, str] = {
    "inference": "inference only",
    "frame": "whole frame",
    "sustained": "sustained",
}
ACCURACY_NOTE = "BFLOPs stands in for accuracy, which was not measured."
_MAX_NAMES = 3


def headline(result: Recommendation) -> str:
    limits = _limits_text(result.limits)
    if choice := result.recommended:
        start = f"For {limits}, run" if limits else "For the heaviest network, run"
        return f"{start} {_describe(choice)}."
    if choice := result.nearest:
        return f"Nothing meets {limits}. The nearest is {_describe(choice)}."
    return "No case has a result that can be recommended."


def _limits_text(limits: Limits) -> str:
    units = {"FPS": limits.target_fps, "W": limits.max_power_w, "MB": limits.max_memory_mb}
    return ", ".join(f"{value:g} {unit}" for unit, value in units.items() if value)


def _describe(choice: Choice) -> str:
    rate = f"{format_number(choice.rate.fps)} FPS, {BASIS_WORDS[choice.basis]}"
    return f"{case_name(choice)} on {choice.manifest.board}: {rate}"


def case_name(choice: Choice) -> str:
    """Return the case's name, with the state of the board that the name does not give."""
    facts = choice.facts
    is_named = any(key == "power_mode" for key, _ in facts.variables)
    state = [f"power mode {facts.power_mode}"] if facts.power_mode and not is_named else []
    if facts.clocks_locked:
        state.append("clocks locked")
    return f"{facts.name} ({', '.join(state)})" if state else facts.name


def sections(result: Recommendation) -> list[Section]:
    notes = [
        Note(each.message, each.code, command=each.command or "") for each in advice.about(result)
    ]
    if (choice := result.recommended) and choice.manifest.kind == "sweep":
        case = f"{choice.manifest.id}:name={join_commas([choice.facts.name])}"
        command = shlex.join(["edgebench", "bundle", case, "--out", "bundle"])
        notes.append(Note("To get this speed without edgebench, write a bundle:", command=command))
    by_reason: dict[str, list[str]] = {}
    for each in result.left_out:
        by_reason.setdefault(each.reason, []).append(f"{each.name} on {each.board}")
    left_out = [
        Note(f"{reason} ({format_list(list(dict.fromkeys(names)), _MAX_NAMES, '; ')})")
        for reason, names in by_reason.items()
    ]
    return [
        Section(headline(result), facts=_origins(result), notes=notes),
        table_section(result),
        Section(f"Left out: {format_count(len(result.left_out), 'result')}", notes=left_out),
    ]


def _origins(result: Recommendation) -> list[tuple[str, str]]:
    if not (choice := result.recommended or result.nearest):
        return []
    return [
        (
            BASIS_WORDS[basis],
            f"{format_number(rate.fps)} FPS in run {choice.results[basis].manifest.id}",
        )
        for basis, rate in choice.rates.items()
    ]


def table_section(
    result: Recommendation, run_cell: Callable[[Choice], Cell | str] = lambda _: BLANK
) -> Section:
    has_limits = result.limits != Limits()
    rows = []
    for choice in result.choices:
        rate, misses = choice.rate, ", ".join(map(_miss_text, result.limits.misses(choice)))
        meets = "recommended" if choice is result.recommended else misses or "met"
        words = list(map(in_words, choice.warnings))
        if not choice.output_checked:
            words.append(in_words("output-unchecked"))
        cells: list[Cell | str] = [
            case_name(choice),
            choice.manifest.board,
            format_number(choice.bflops),
            format_number(rate.fps),
            format_interval((rate.low_fps, rate.high_fps))
            if rate.low_fps and rate.high_fps
            else "none",
            BASIS_WORDS[choice.basis],
            format_number(choice.power_w) + (" (rails)" if choice.power_basis == "rails" else ""),
            format_number(choice.memory_mb),
            meets if has_limits else BLANK,
            run_cell(choice),
            ", ".join(dict.fromkeys(words)) or BLANK,
        ]
        rows.append(Row(cells))
    header = ["case", "board", "BFLOPs", "FPS", "interval", "rate of", "W", "MB", "limits", "run"]
    footnotes = [ACCURACY_NOTE] if rows else []
    if result.beaten:
        footnotes.append(f"Not listed: {format_count(len(result.beaten), 'beaten choice')}.")
    title = "Choices that no other beats on BFLOPs, speed, power and memory"
    return Section(title, Table([*header, "warnings"], "<<>>><>><<<", rows), footnotes=footnotes)


def _miss_text(miss: Miss) -> str:
    if miss.factor is None:
        return f"{miss.limit} not measured"
    return "too slow" if miss.limit == "fps" else f"too much {miss.limit}"


def as_json(result: Recommendation) -> Json:
    def of_choice(choice: Choice | None) -> Json | None:
        return _choice_json(choice, result.limits) if choice else None

    return {
        "choices": list(map(of_choice, result.choices)),
        "recommended": of_choice(result.recommended),
        "nearest": of_choice(result.nearest),
        "summary": f"{headline(result)} {ACCURACY_NOTE}",
        "limits": asdict(result.limits),
        "advice": list(map(asdict, advice.about(result))),
        "beaten": len(result.beaten),
        "left_out": list(map(asdict, result.left_out)),
    }


def _choice_json(choice: Choice, limits: Limits) -> Json:
    facts, misses = choice.facts, limits.misses(choice)
    return {
        "run": choice.manifest.id,
        "board": choice.manifest.board,
        "name": facts.name,
        "model": facts.model or None,
        "size": facts.size or None,
        "bflops": facts.bflops,
        "engine": facts.engine,
        "flags": dict(facts.flags),
        "fps": choice.rate.fps,
        "meets_target": not misses,
        "fps_low": choice.rate.low_fps,
        "fps_high": choice.rate.high_fps,
        "fps_basis": choice.basis,
        "rates": {
            basis: {"run": choice.results[basis].manifest.id, "fps": rate.fps}
            for basis, rate in choice.rates.items()
        },
        "power_w": choice.power_w,
        "power_basis": choice.power_basis,
        "peak_memory_mb": choice.memory_mb,
        "power_mode": facts.power_mode,
        "clocks_locked": facts.clocks_locked,
        "misses": list(map(asdict, misses)),
        "output_checked": choice.output_checked,
        "warnings": choice.warnings,
    }
