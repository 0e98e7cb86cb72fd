"""The options of the commands that measure: their names, limits, parsing and help.

The command line and the Python API both build their request from these tables. This module must
import nothing slow, because `--help` loads it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, ClassVar

from edgebench import notation
from edgebench.errors import InputError
from edgebench.notation import parse_axes, parse_duration_s, parse_file, parse_files, parse_list
from edgebench.sweep import secret_env
from edgebench.sweep.request import (
    DEFAULT_DECISION_BUDGET_S,
    DEFAULT_LAUNCHES,
    DEFAULT_LAUNCHES_WITH_TURNS,
    DEFAULT_MODEL,
    DEFAULT_TIMEOUT_S,
    ENGINE_NAMES,
    MAX_CASES,
    SweepRequest,
)
from edgebench.workloads import WorkloadPart


@dataclass(frozen=True)
class Option:
    """An option takes one value, and `parse` gets its text."""

    name: str
    metavar: str
    help: str
    parse: Callable[[Any], Any] = str
    field: str = ""  # the request's field, if its name differs from `keyword`

    @property
    def keyword(self) -> str:
        """Return the option's name in the Python API."""
        return self.name.removeprefix("--").replace("-", "_")

    @property
    def has_names(self) -> bool:
        """Return whether each value belongs to a name, as in --flag NAME=A,B."""
        return self.parse is parse_axes


class Repeatable(Option):
    """This option can be given several times, and `parse` gets all of its texts."""


class Switch(Option):
    """This option is True or False. An optional one is None by default, and has a `--no-` form."""

    def __init__(self, name: str, help: str, optional: bool = False) -> None:
        super().__init__(name, "", help, bool)
        self.optional = optional


def integer(
    name: str, low: int, high: int, help: str, metavar: str = "N", field: str = ""
) -> Option:
    parse = partial(notation.parse_integer, low=low, high=high)
    return Option(name, metavar, f"{help} [{low} to {high}]", parse, field)


def _parse_engines(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(notation.parse_choice(name, choices=ENGINE_NAMES) for name in parse_list(texts))


def _parse_algorithms(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(notation.parse_choice(each, ("darknet", "fastest")) for each in parse_list(texts))


BOARD = Repeatable(
    "--board",
    "NAME",
    "A board or a tag in edgebench.toml, `all`, a Host in ~/.ssh/config, or `local`. "
    "Several boards run at the same time.",
)
TRUST = Switch("--trust", "Accept a host key that is not yet known.")
_CASES = (
    Repeatable(
        "--source",
        "SOURCE",
        "The darknet source: a folder, an archive, a git URL or github:OWNER/NAME (with @REV), "
        "board:PATH or distro. [default: the board's source, else distro]",
        tuple,
        "sources",
    ),
    Repeatable("--base-patch", "FILE", "A patch for every build.", parse_files, "base_patches"),
    Repeatable("--patch", "FILE", "Also measure a build with this patch.", parse_files, "patches"),
    Repeatable(
        "--model",
        "CFG[=WEIGHTS]",
        "A cfg file, board:PATH, or a name in the source's cfg folder. "
        f"[default: {DEFAULT_MODEL}, with generated weights]",
        tuple,
        "models",
    ),
    Switch(
        "--own-cfg",
        "Time each source with its own copy of a named model, not with the first source's.",
        optional=True,
    ),
    Repeatable(
        "--size", "416,640x352", "Input sizes. [default: the cfg's]", notation.parse_sizes, "sizes"
    ),
    Repeatable(
        "--flag",
        "NAME=A,B",
        "Try these values of a Makefile variable. Any --flag replaces the profile's matrix.",
        parse_axes,
        "flags",
    ),
    Repeatable(
        "--engine",
        "A,B",
        f"Run the network with each of these: {', '.join(ENGINE_NAMES)}. Sources, patches and "
        "flags multiply only darknet's cases. [default: darknet]",
        _parse_engines,
        "engines",
    ),
    Option(
        "--engine-python",
        "PATH",
        "The Python on the board that has OpenCV or ONNX Runtime. [default: the board's python3]",
    ),
    Repeatable(
        "--cudnn",
        "A,B",
        "Try these versions of cuDNN: system, a folder, a deb, tar or wheel, or board:PATH. "
        "Only cases with CUDNN=1 are multiplied.",
        parse_list,
    ),
    Repeatable(
        "--cuda",
        "A,B",
        "Try these CUDA toolkits, given like --cudnn. For several packages, give their folder. "
        "Only cases with GPU=1 are multiplied.",
        parse_list,
    ),
    Repeatable(
        "--algorithms",
        "darknet,fastest",
        "Run each convolution with the cuDNN algorithm that darknet chooses, or with the one that "
        "is measured to be fastest. Only cases with CUDNN=1 are multiplied. [default: darknet]",
        _parse_algorithms,
    ),
    Repeatable("--env", "NAME=A,B", "Try these values of an environment variable.", parse_axes),
    Repeatable(
        "--secret-env",
        "NAME",
        "Pass this variable from your environment to each launch, and never store its value.",
        secret_env.parse_names,
    ),
    Repeatable(
        "--power-mode",
        "A,B",
        "Try these nvpmodel modes of a Jetson, by id or name. This needs sudo.",
        parse_list,
        "power_modes",
    ),
    Repeatable("--cpus", "A,B", "Try these sets of cores: big, little, 4-7 or 0+2.", parse_list),
)
_CONDITIONS = (
    Switch("--max-clocks", "Lock the clocks at their highest. This needs sudo.", optional=True),
    Option(
        "--cool-to",
        "idle+3|CELSIUS",
        "Before each launch, let the board cool to this many degrees above its idle temperature, "
        "or to a fixed temperature.",
        notation.parse_temperature,
    ),
    integer(
        "--cool-timeout",
        1,
        10**6,
        "Wait at most this long for --cool-to. [default: 300]",
        "SECONDS",
        "cool_timeout_s",
    ),
    Option(
        "--telemetry",
        "auto|jtop|sysfs",
        "Where to read the sensors. jtop's service takes CPU time, so auto uses it only for what "
        "sysfs lacks. [default: auto]",
        partial(notation.parse_choice, choices=("auto", "jtop", "sysfs")),
    ),
    integer(
        "--timeout",
        1,
        10**6,
        f"Stop a launch that prints nothing for this long. [default: {DEFAULT_TIMEOUT_S:.0f}]",
        "SECONDS",
        "timeout_s",
    ),
    integer("--seed", 0, 2**63, "The seed of the launch order and generated weights. [default: 0]"),
)
_OUTPUT_CHECK = (
    Option(
        "--image",
        "FILE",
        "Check the network's output on this image. With real weights, the detections are stored. "
        "[default: a generated image]",
        parse_file,
    ),
    Option("--names", "FILE", "The class names for those detections.", parse_file),
)
_RUN = (
    Option("--plan", "FILE", "Read options and setups from a TOML file. Any other option wins."),
    Repeatable(
        "--only-setup",
        "A,B",
        "Run only these setups of --plan or --like.",
        parse_list,
        "only_setups",
    ),
    Option("--label", "TEXT", "A name for the run."),
    Option("--like", "RUN", "Repeat a run. Any other option replaces that setting of the run."),
    Switch("--rebuild", "Build again, even if the board has a cached build."),
    Switch("--dry-run", "Show the plan and its commands, and run nothing."),
    Switch("--detach", "Start the run and return. Collect it later with `edgebench resume`."),
    Switch("--wait", "If the board is busy, wait for it."),
    TRUST,
)
FOR_CONTROLLER = ("board", "like", "detach", "wait", "trust")  # They are in no request.
COUNTS = (
    integer("--launches", 1, 1000, f"Processes per case. [default: {DEFAULT_LAUNCHES}]"),
    integer("--passes", 0, 10000, "Timed passes per launch. [default: set by a trial launch]"),
    integer("--warmup", 0, 10000, "Untimed passes after the cold pass. [default: as for --passes]"),
    Option(
        "--timer",
        "auto|native|probe",
        "Time the layers with darknet's -benchmark_layers (native) or with edgebench's probe. "
        "[default: auto]",
        partial(notation.parse_choice, choices=("auto", "native", "probe")),
    ),
)
_PRECISION = (
    Option(
        "--interleave",
        "launches|passes",
        "With passes, the cases of a round stay alive together and take turns, one pass each, so "
        "that a comparison is decided sooner. Launches are then shorter, and "
        f"{DEFAULT_LAUNCHES_WITH_TURNS} by default. [default: launches]",
        partial(notation.parse_choice, choices=("launches", "passes")),
    ),
    Option(
        "--precision",
        "2%",
        "Add launches until each case's interval is within this percentage of its latency.",
        notation.parse_fraction,
    ),
    Switch(
        "--until-decided",
        "Add rounds until each case is slower than, faster than or the same as the first case.",
        optional=True,
    ),
    Option(
        "--margin",
        "PERCENT",
        "For --until-decided, a smaller change counts as no change. [default: 5]",
        notation.parse_percent,
    ),
    integer("--layer", 0, 10**6, "Let --until-decided judge this layer, and not the whole pass."),
    Option(
        "--budget",
        "20m",
        "Add no launches after this much board time. Builds do not count. [default: none for "
        f"--precision, {DEFAULT_DECISION_BUDGET_S / 60:.0f}m for --until-decided]",
        parse_duration_s,
        "budget_s",
    ),
)


class WorkloadOptions(WorkloadPart):
    module = "options"
    description = "Build and time darknet on a board, with each set of flags."
    examples: tuple[str, ...] = (
        "sweep --board local --flag OPENMP=0,1",
        "sweep --board nano --source ~/darknet --max-clocks --label jp43",
        "sweep --like jp43 --label jp44",
    )
    own_options: ClassVar[dict[str, tuple[Option, ...]]] = {"Timing": (*COUNTS, *_PRECISION)}

    def by_heading(self) -> dict[str, tuple[Option, ...]]:
        """Return all of the command's options, grouped as its help shows them."""
        return {
            "Boards": (BOARD,),
            f"Cases (at most {MAX_CASES:,}; an option with a value can be repeated)": _CASES,
            **self.own_options,
            "Conditions": _CONDITIONS,
            "Output check": _OUTPUT_CHECK,
            "The run": _RUN,
        }

    def by_keyword(self) -> dict[str, Option]:
        return {option.keyword: option for group in self.by_heading().values() for option in group}

    def keywords_of_a_setup(self) -> set[str]:
        """Return the options that can differ between the setups of a plan."""
        keywords = {option.keyword for option in _CASES} - {"own_cfg", "secret_env"}
        return (keywords | {"passes", "warmup", "timer", "timeout"}) & self.by_keyword().keys()


def build_request(workload: str, given: Mapping[str, Any]) -> SweepRequest:
    """Parse and check the options in `given`, whose keys are their keywords.

    The caller keeps back `plan`, and those in FOR_CONTROLLER.
    """
    options = WorkloadOptions.of(workload).by_keyword()
    request_fields = {field.name for field in fields(SweepRequest)}
    # `sweep` names no workload, so that `sweep --like` repeats a run of any workload.
    values: dict[str, Any] = {"workload": None if workload == "sweep" else workload}
    workload_options: dict[str, Any] = {}
    for keyword, text in given.items():
        if text is None or text == ():
            continue
        option = options[keyword]
        name = option.field or keyword
        try:
            (values if name in request_fields else workload_options)[name] = option.parse(text)
        except InputError as error:
            raise InputError(f"{option.name} {error.cause}", error.remedy) from None
    return SweepRequest(**values, workload_options=workload_options)
