"""These tests read the site of 100 runs in a browser, and check it against `show` and `compare`."""

import contextlib
import json
import re

import pytest
from click.testing import CliRunner

from edgebench.cli import main
from edgebench.report.render.text import format_number
from tests.support import months

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("months")]

ROWS = """rows => rows.map(row => ({
    cells: [...row.cells].map(cell => cell.innerText.trim().split("\\n")[0]),
    links: [...row.querySelectorAll("a")].map(link => link.getAttribute("href")),
}))"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("months")


@pytest.fixture(scope="module")
def ask(root):
    """Write the site, and return a function that gives the JSON of a command."""
    answers = {}

    def ask(*args):
        if args not in answers:
            argv = ["--results", root / "results", *args, "--json"]
            done = CliRunner().invoke(main, list(map(str, argv)), env={"XDG_CACHE_HOME": str(root)})
            # `compare` also prints its result for a run in which every case failed.
            assert done.exit_code == 0 or "nothing to compare" in done.stderr, done.output
            answers[args] = json.loads(done.stdout)
        return answers[args]

    months.build(root / "results")
    assert ask("report", "--out", root / "site")["runs"] == 100
    return ask


@pytest.fixture(scope="module", params=[1280, 360])
def index(request, root, ask, opened_browser):
    viewport = {"width": request.param, "height": 800}
    with contextlib.closing(opened_browser.new_page(viewport=viewport)) as tab:
        tab.goto((root / "site/index.html").as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= request.param
        yield tab


def rows(tab, title):
    return tab.eval_on_selector_all(f"section:has(> h2:text-is('{title}')) tbody tr", ROWS)


def day_of(run_id):
    return int(run_id[-4:], 16)


def compared_ids(link):
    return link.split("/")[1].split("--")


def assert_agrees_with_compare(ask, link, text):
    """`compare` names the runs by their ids, and the site by their labels and dates."""
    summary = ask("compare", *compared_ids(link))["summary"]
    name = r"\d{8}-\d{6}-\w+-\w{4}|nightly \d{4}-\d\d-\d\d|broken|cut-off|pets|small"
    assert re.sub(name, "RUN", text) == re.sub(name, "RUN", summary)


def test_the_best_cases_agree_with_show(index, ask):
    best = rows(index, "Best case for each board and model")
    plot = index.locator("svg:visible").first
    run_ids = [row["links"][-1].split("/")[1] for row in best]
    # The nano's best is from the partial run, although a small run with a slow case came later.
    assert list(map(day_of, run_ids)) == [95, 91, 98]
    for row, run_id in zip(best, run_ids, strict=True):
        _, latency, name, interval, fps, cold, *_ = row["cells"]
        (case,) = (each for each in ask("show", run_id)["cases"] if each["name"].endswith(name))
        ms = case["latency_ms"]
        wanted = list(map(format_number, (ms["value"], case["fps"], case["cold_ms"])))
        assert [latency, fps, cold] == wanted
        assert interval == " - ".join(map(format_number, (ms["low"], ms["high"])))
        assert f"{latency} ms" in plot.text_content()


def test_the_choices_agree_with_best(index, ask):
    def figures(choice):
        numbers = (format_number(choice[key]) for key in ("bflops", "fps", "fps_low", "fps_high"))
        bflops, fps, *interval = numbers
        return [choice["name"], choice["board"], bflops, fps, " - ".join(interval)]

    shown = [row["cells"][:5] for row in rows(index, "What to run")]
    assert shown == list(map(figures, ask("best")["choices"]))
    assert len(shown) == 4


def test_the_changes_are_those_that_were_planted(index, ask):
    changes = rows(index, "What changed lately")
    days = [tuple(map(day_of, compared_ids(row["links"][1]))) for row in changes]
    assert days == [(70, 73), (59, 62), (42, 48)]
    pi, xavier, nano = (row["cells"] for row in changes)
    assert ("Debian 11 \u2192 Debian 12" in pi[2], pi[3]) == (True, "-")
    assert (xavier[2], xavier[3][:3]) == ("nothing that edgebench records", "1.3")
    assert "JetPack 4.3 \u2192 4.4" in nano[2]
    for row in changes:
        assert_agrees_with_compare(ask, row["links"][1], row["cells"][1])
    assert sorted(xavier[4].split(", ")) == sorted(nano[4].split(", ")) == ["0", "3"]


def test_every_comparison_agrees_with_compare(index, ask):
    comparisons = rows(index, "Comparisons")
    assert len(comparisons) > 90
    # Each of these two runs has one case, and they are not the same case.
    assert "cut-off \u2192 small" not in [row["cells"][0] for row in comparisons]
    for row in comparisons:
        assert_agrees_with_compare(ask, row["links"][0], row["cells"][1])
    for link in index.locator(".facts a").all():
        assert_agrees_with_compare(ask, link.get_attribute("href"), link.inner_text())


def test_every_run_is_listed_with_its_status(index, ask):
    listed = {row["links"][0].split("/")[1]: row["cells"][2] for row in rows(index, "Runs")}
    assert listed == {each["id"]: each["status"] for each in ask("list")}
    assert [row["cells"][3] for row in rows(index, "Boards")] == ["36", "31", "33"]
    special = rows(index, "Soaks, pipelines and detections")
    assert [row["cells"][0] for row in special] == ["pets", "frames", "hot"]
