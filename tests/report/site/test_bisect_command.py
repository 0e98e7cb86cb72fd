import shlex

from edgebench.api.log_dialog import LogDialog
from edgebench.bisection import options
from edgebench.cli import main
from edgebench.cli.bisect import bisect
from edgebench.report.site import board_page
from edgebench.report.site_files import _read_contents
from edgebench.store.records.run import Origin
from edgebench.store.store import Store
from tests.support import runs, showcase


def notes(lab, commit_of, slow=2, env=None):
    """A case changes its speed on the sixth of ten days."""
    for day in range(10):
        origin = Origin(kind="path", location="~/my darknet")
        facts = {"name": "darknet", "origin": origin, "commit": commit_of(day)}
        model = runs.RECIPE.models[0].model_copy(update={"name": "yolo"})
        recipe = {"sources": (runs.RECIPE.sources[0].model_copy(update=facts),), "models": (model,)}
        cases = [
            showcase.case(ms, words, layers=3, seed=day, noise=0.002, env=env or {})
            for words, ms in (("GPU=0", 90), ("GPU=1", 20 * slow if day >= 5 else 20))
        ]
        showcase.store(lab.results, None, cases, day=day, recipe=recipe)
    (board,) = _read_contents(Store(lab.results, print), [], LogDialog()).boards
    return list(board_page._bisect_notes(board))


def test_a_step_with_another_commit_has_a_command_for_its_case(lab):
    (note,) = notes(lab, lambda day: str(day) * 40, slow=0.5)
    words = shlex.split(note.command)[2:]
    given = bisect.make_context("bisect", words, **main.context_settings).params
    ends = [given.pop(key) for key in ("board", "source", "good", "bad", "as_json")][:4]
    assert ends == ["nano", "~/my darknet", "4" * 12, "5" * 12]
    request = options.build(*ends, given)
    assert (request.sweep.flags, request.sweep.sizes) == ({"GPU": ("1",)}, ("416x416",))
    assert request.faster


def test_a_step_with_the_same_commit_has_none(lab):
    assert notes(lab, lambda day: "a" * 40) == []


def test_a_secret_is_taken_from_the_shell(lab):
    (note,) = notes(lab, lambda day: str(day) * 40, env={"API_TOKEN": "hunter2hunter2"})
    assert '--env API_TOKEN="${HIDDEN_1:?}"' in note.command
    assert "hunter2" not in repr(note)
