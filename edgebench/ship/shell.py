"""Write the shell scripts of a bundle, which set a case's variables, cores and clocks."""

import shlex

from edgebench import redaction
from edgebench.onboard.board_state import GPU_NAME
from edgebench.onboard.toolchain import HOME
from edgebench.ship.inputs import MeasuredCase
from edgebench.ship.program import Program
from edgebench.store.records.conditions import BoardState

_LOCK_CLOCKS = f"""\
for cpu in $(sed -n 's/^processor[^0-9]*//p' /proc/cpuinfo); do
    echo performance > "/sys/devices/system/cpu/cpu$cpu/cpufreq/scaling_governor"
done
for gpu in /sys/class/devfreq/*; do
    if {{ basename "$gpu"; grep -E 'OF_NAME|DRIVER' "$gpu/device/uevent"; }} 2> /dev/null |
        grep -qiE '{GPU_NAME.pattern}'; then
        cat "$gpu/max_freq" > "$gpu/min_freq"
    fi
done"""


def quote_with_home(text: str) -> str:
    """Quote a stored value as one word, in which only the home folder is expanded."""
    return '"$HOME"'.join(shlex.quote(part) if part else "" for part in text.split(HOME)) or "''"


def quote_path(path: str) -> str:
    """Quote a stored path, which has `~` and `$USER` in place of the user's name."""
    variables = {"~": '"$HOME"', "$USER": '"$USER"', "": ""}
    return "/".join(variables.get(part, shlex.quote(part)) for part in path.split("/"))


def script(comment: str, *lines: str) -> bytes:
    return "\n".join(["#!/bin/sh", f"# {comment}", "set -e", *lines, ""]).encode()


def secret_variables(measured: MeasuredCase) -> list[str]:
    """Return the variables that the case had, but whose values a bundle must not contain."""
    env = measured.case.env
    hidden = [name for name in env if redaction.mask_for(name.upper(), env[name])]
    return [*measured.recipe.unstored_env, *hidden]


def run_script(measured: MeasuredCase, program: Program) -> bytes:
    secrets, cpus = secret_variables(measured), measured.spec.cpus
    env = {name: value for name, value in measured.spec.env.items() if name not in secrets}
    taskset = f"taskset -c {','.join(map(str, cpus))} " if cpus else ""
    return script(
        "Runs the network on one image, with the variables and cores that were measured.",
        'image=$(realpath -e -- "${1:?usage: sh run.sh IMAGE [OUTPUT]}")',
        'output=${2:+$(realpath -- "$2")}',
        'cd -- "$(dirname -- "$0")"',
        "unset OMP_NUM_THREADS OMP_PROC_BIND  # The measurement did not inherit these.",
        *(f': "${{{name}:?the measurement had this variable, so export it}}"' for name in secrets),
        *(f"export {name}={quote_with_home(value)}" for name, value in env.items()),
        *program.environment,
        f'exec {taskset}{program.start} "$image" ${{output:+"$output"}}',
    )


def board_state(measured: MeasuredCase) -> BoardState:
    """Return the state during the case's launches. A field is None if they differ in it."""
    launches = [each.conditions.state for each in measured.case.launches if each.conditions]
    states = launches or [measured.run.manifest.environment]
    values = {name: {getattr(each, name) for each in states} for name in BoardState.model_fields}
    return BoardState(**{name: each.pop() for name, each in values.items() if len(each) == 1})


def clock_commands(measured: MeasuredCase) -> list[str]:
    """Return the commands with which root sets the measured power mode and clocks."""
    state, commands = board_state(measured), []
    if state.power_mode_id is not None:
        commands.append(f"nvpmodel -m {state.power_mode_id}")
    if state.clocks_locked:
        is_jetson = (measured.run.manifest.environment.soc or "").startswith("tegra")
        commands.append("jetson_clocks" if is_jetson else _LOCK_CLOCKS)
    return commands
