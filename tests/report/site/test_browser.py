"""These tests open the report in a real browser."""

import contextlib
import functools
import http.server
import json
import threading
from urllib.parse import urldefrag
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

from edgebench.cli import main
from tests.support import showcase
from tests.support.showcase import JP44, case, store

pytestmark = pytest.mark.xdist_group("browser")  # one site and one browser serve them all

MARKUP = "</title></pre></script><img id=injected src=x onerror=\"document.title='run'\">'&amp;"
SECRETS = ("192.168.7.21", "/home/u1", "u1@", "1422019082257", "hunter2")
LOG = f"{MARKUP}\nssh u1@192.168.7.21\n/home/u1/darknet: Serial Number: 1422019082257\n"
OLD, NEW, PETS = (f"runs/2026010{n + 1}-120000-board-1-000{n}/index.html" for n in range(3))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("published")
    results, out = root / "results", root / "www" / "lab" / "darknet runs"
    board = {"board": "192.168.7.21"}
    env = {"env": {"API_TOKEN": "hunter2", "LD_LIBRARY_PATH": "/home/u1/lib"}}
    store(results, "jp43", showcase.matrix(["GPU", "CUDNN", "OPENMP"], **env), **board)
    cases = [
        *showcase.matrix(["GPU", "CUDNN", "OPENMP"], slow=2, **env)[:-1],
        case(1, "GPU=1 CUDNN=1 OPENMP=1", status="failed", **env),
    ]
    store(results, MARKUP, cases, day=1, facts=JP44, log=LOG, sensors=True, **board)
    showcase.detector(results, "pets", names=("cat", MARKUP), day=2, facts=JP44, **board)
    showcase.soak(results, "hot", step_s=400, day=3)
    showcase.pipeline(results, "frames", day=4)
    for args in (
        ("report", "--out", out, "--title", MARKUP, "--jobs", 1),
        ("compare", "jp43", MARKUP, "--html", root / "alone" / "one.html"),
    ):
        argv = list(map(str, ("--results", results, *args)))
        done = CliRunner().invoke(main, argv, env={"XDG_CACHE_HOME": str(root / "cache")})
        assert done.exit_code == 0, done.output
    return out


@pytest.fixture
def tab(opened_browser):
    """Open a page. Any message on its console fails the test."""
    with contextlib.closing(opened_browser.new_context()) as context:
        page, messages = context.new_page(), []
        page.requested = []
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", lambda error: messages.append(error.message))
        page.on("requestfailed", lambda request: messages.append(request.url))
        page.on("request", lambda request: page.requested.append(request.url))
        yield page
    assert messages == []


@pytest.fixture
def served(site):
    """Serve the site under a sub-path, and yield its address."""

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=site.parent.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/lab/darknet%20runs/"
        server.shutdown()


def visit(tab, site, page):
    tab.goto((site / page).as_uri())


def require_file_requests(tab):
    if tab.context.browser.browser_type.name != "chromium":
        pytest.skip("Firefox does not report its requests for file: addresses")


def pages(site):
    return sorted(str(path.relative_to(site)) for path in site.rglob("*.html"))


def column(table, number):
    cells = table.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()
    return [text.splitlines()[0] for text in cells]


@pytest.mark.parametrize("location", ["file", "sub-path"])
def test_every_link_leads_to_a_file_and_nothing_else_is_requested(tab, site, request, location):
    if location == "file":
        require_file_requests(tab)
    root = f"{site.as_uri()}/" if location == "file" else request.getfixturevalue("served")
    linked, waiting = {f"{root}index.html"}, [f"{root}index.html"]
    while waiting:
        tab.goto(waiting.pop())
        assert tab.locator("#tip").count() == 1  # the script ran
        assert tab.evaluate("getComputedStyle(document.body).maxWidth") != "none"
        links = tab.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")
        new_links = {urldefrag(link).url for link in links} - linked
        linked |= new_links
        waiting += [link for link in new_links if link.endswith(".html")]
    on_disk = {path for path in site.rglob("[!.]*") if path.is_file()}
    requested = {url for url in tab.requested if not url.startswith("data:")}
    assert linked | requested == {f"{root}{path.relative_to(site)}" for path in on_disk}
    assert len(pages(site)) == 10  # the index, five runs, two boards and two comparisons


def test_markup_stays_text(tab, site):
    for page in pages(site):
        visit(tab, site, page)
        assert (tab.locator("#injected, img").count(), tab.locator("script").count()) == (0, 1)
    visit(tab, site, NEW)
    assert (tab.inner_text("h1"), tab.title()) == (MARKUP, f"{MARKUP} \u00b7 edgebench")
    assert tab.locator("details pre").text_content().startswith(f"{MARKUP}\n")
    assert "<img id=injected" in tab.locator("[data-name=ranking] .wide").text_content()
    for path in site.rglob("*.svg"):
        tags = {each.tag.rpartition("}")[2] for each in ElementTree.parse(path).iter()}
        assert not tags & {"script", "img", "a"}


def test_nothing_private_is_published(site):
    stored = "".join(
        path.read_text(errors="replace") for path in site.parents[2].glob("results/*/**/*.*")
    )
    assert all(secret in stored for secret in SECRETS)
    for path in [*site.rglob("*"), site.parents[2] / "alone/one.html"]:
        text = f"{path.relative_to(site.parents[2])} {path.read_text() if path.is_file() else ''}"
        assert [word for word in (*SECRETS, str(site.parents[2])) if word in text] == [], path


def test_tables_sort_and_filter(tab, site):
    visit(tab, site, OLD)
    table = tab.locator("table").first
    ranked = column(table, 2)
    assert ranked == sorted(ranked, key=float) != sorted(ranked)  # as text they would differ
    table.get_by_role("button", name="case").click()
    assert column(table, 1) == sorted(column(table, 1))
    assert column(table, 2) != ranked
    for wanted in (ranked, ranked[::-1]):
        table.get_by_role("button", name="latency ms").press("Enter")
        assert column(table, 2) == wanted
    tab.get_by_role("searchbox").first.fill("openmp=1 GPU=0")
    assert sorted(column(table, 1)) == [f"GPU=0 CUDNN={n} OPENMP=1" for n in (0, 1)]
    expect(tab.locator("output").first).to_have_text("2 of 8")
    tab.get_by_role("searchbox").first.fill("")
    assert len(column(table, 1)) == 8


def test_a_layer_shows_its_detail_on_hover(tab, site):
    visit(tab, site, OLD)
    expect(tab.locator("#tip")).to_be_hidden()
    tab.locator("[data-name=layers] .wide [data-tip]").nth(4).hover()
    expect(tab.locator("#tip")).to_contain_text("Layer 4: maxpool 2x2/1")
    expect(tab.locator("#tip")).to_be_in_viewport(ratio=1)


def test_the_best_is_never_a_wrong_output_and_its_boxes_are_drawn(tab, site):
    visit(tab, site, "index.html")
    assert column(tab.locator("table").first, 3)[0] == "GPU=1 CUDNN=0"
    visit(tab, site, PETS)
    assert column(tab.locator("table").first, 4)[::2] == ["1.00x", "wrong output"]
    check = tab.locator("section:has(> h3:text('Output check'))")
    assert column(check.locator("table"), 2)[:2] == ["agrees", "the reference"]
    assert "1 matched, 1 missing, 0 extra" in check.inner_text()
    assert check.locator("figure .wide image").count() == 2
    assert "CUDA" in tab.locator("section:has(> h3:text('Builds'))").inner_text()


def test_plots_and_data_download(tab, site, served):
    names = []

    def saved(control):
        with tab.expect_download() as download:
            control.click()
        names.append(download.value.suggested_filename)
        return download.value.path()

    tab.goto(served + PETS)
    figure = tab.locator("[data-name=detections]")
    assert ElementTree.parse(saved(figure.get_by_text("SVG"))).getroot().tag.endswith("svg")
    with Image.open(saved(figure.get_by_text("PNG"))) as image:
        assert image.width > 1600
        assert image.convert("RGB").getpixel((1200, 1000)) != (
            255,
            255,
            255,
        )  # a pixel of the image
    assert json.loads(saved(tab.get_by_text("run.json")).read_text())["label"] == "pets"
    ends = "detections.svg", "detections.png", "run.json"
    assert names == [f"pets-20260103-120000-board-1-0002-{end}" for end in ends]


@pytest.mark.parametrize(
    ("opened_browser", "scheme"),
    [
        ("chromium", "light"),
        ("chromium", "dark"),
        pytest.param("firefox", "light", marks=pytest.mark.slow),
        pytest.param("dark-firefox", "dark", marks=pytest.mark.slow),
    ],
    indirect=["opened_browser"],
)
def test_every_page_fits_a_phone_and_follows_the_colour_scheme(tab, site, scheme):
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.emulate_media(color_scheme=scheme)
    red = "([at, of]) => +getComputedStyle(document.querySelector(at))[of].match(/\\d+/)[0]"
    for page in pages(site):
        visit(tab, site, page)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, page
        assert (tab.evaluate(red, ["body", "backgroundColor"]) < 128) == (scheme == "dark")
        scrolled = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
        assert tab.eval_on_selector_all(".scroll:has(.cards)", scrolled) == 0, page
        if figures := tab.locator("figure").count():
            shown = [tab.locator(f"figure .{name}:visible").count() for name in ("wide", "narrow")]
            assert shown == [0, figures]
            title = "figure .narrow svg > g > g:not(:has(g)) > text"
            assert (tab.evaluate(red, [title, "fill"]) > 128) == (scheme == "dark")


def test_a_comparison_file_needs_no_other_file(tab, site):
    require_file_requests(tab)
    file = site.parents[2] / "alone/one.html"
    assert list(file.parent.iterdir()) == [file]
    tab.goto(file.as_uri())
    assert tab.requested == [file.as_uri()]
    assert tab.inner_text("h1") == f"jp43 \u2192 {MARKUP}"
    assert (tab.locator("#injected").count(), tab.locator("[data-name=waterfall]").count()) == (
        0,
        1,
    )
    assert tab.locator("th button").count() > 5
    with tab.expect_download() as download:
        tab.get_by_text("comparison.json").click()
    assert json.loads(download.value.path().read_text())["regressed"] is True


def test_every_page_can_be_read_on_a_phone(tab, site):
    smallest_px = """Math.min(99, ...[...document.querySelectorAll(".narrow text")].map(text =>
        parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""
    dead_anchors = """[...document.querySelectorAll("a[href^='#']")]
        .filter(link => !document.querySelector(link.hash)).length"""
    tab.set_viewport_size({"width": 360, "height": 740})
    for page in pages(site):
        visit(tab, site, page)
        assert tab.evaluate("document.querySelectorAll('#tip, #injected, img').length") == 1
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, page
        assert tab.evaluate(smallest_px) >= 11, page
        assert tab.evaluate(dead_anchors) == 0, page
        text = tab.evaluate("document.body.textContent")
        assert ("BASE" in text, "NEW" in text) == (False, False), page
    assert tab.evaluate("document.querySelectorAll('.contents a').length") > 2


def test_numbers_with_exponents_sort_by_value(tab, site):
    visit(tab, site, OLD)
    texts = ["9e-07", "1.2e-06", "3e-05", "0.001", "0.5", "2", "1e+01", "11"]
    assert texts == tab.evaluate(f"""(() => {{
        const table = document.querySelector("table"), texts = {texts[::-1]};
        [...table.tBodies[0].rows].forEach((row, n) => row.cells[1].textContent = texts[n]);
        table.tHead.rows[0].cells[1].click();
        return [...table.tBodies[0].rows].map(row => row.cells[1].textContent);
    }})()""")


def test_a_filter_and_its_rows_agree_after_back(tab, site):
    state = """new Promise(done => setTimeout(() => done([
        document.querySelector(".filter").value,
        document.querySelector("table").querySelectorAll("tbody tr:not([hidden])").length])))"""
    visit(tab, site, OLD)
    tab.evaluate("""Object.assign(document.querySelector(".filter"), {value: "GPU=0"})
        .dispatchEvent(new Event("input"))""")
    assert tab.evaluate(state) == ["GPU=0", 4]
    visit(tab, site, "index.html")
    tab.go_back()
    assert tab.evaluate("location.href").endswith(OLD)
    assert tab.evaluate(state) in (["GPU=0", 4], ["", 8])


def test_a_tooltip_keeps_its_lines_and_a_plot_becomes_a_png(tab, site):
    visit(tab, site, "boards/board-1/index.html")
    tip = tab.evaluate("""(() => {
        const area = document.querySelector(".wide [data-tip]");
        area.dispatchEvent(new PointerEvent("pointermove", {bubbles: true}));
        return document.querySelector("#tip").innerText;
    })()""")
    assert (tip.splitlines()[0], " ms: " in tip.splitlines()[1]) == ("jp43", True)
    assert tab.evaluate("asPng(document.querySelector('figure')).then(url => url.length)") > 1e4
