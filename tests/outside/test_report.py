"""The reports, read by a real browser and by a standard JUnit parser."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from junitparser import JUnitXml
from playwright.sync_api import Browser, Dialog, Locator, Page, sync_playwright

WORKFLOWS = Path(__file__).parents[2] / "workflows"
HOSTILE = "</title></svg><script>alert(1)</script><img src=x onerror=alert(2)>\"'|&amp;"
LONG = "front_left_high_voltage_traction_unit_of_the_long_wheelbase_variant"


def adioss(folder: Path, *arguments: str | Path, code: int = 0) -> Path:
    """Runs a command in `folder`, and gives the folder of its reports."""
    command = [Path(os.environ["ADIOSS"]).resolve(), *arguments, "--out", "out", "--store", "store"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stderr
    return folder / "out"


def diagnose(folder: Path, workflow: dict[str, object]) -> Path:
    (folder / "workflow.yaml").write_text(json.dumps({"format": 1, **workflow}))
    return adioss(folder, "diagnose", "workflow.yaml")


def ball(restitution: float, **keys: str) -> dict[str, object]:
    return {"fmu": "example:bouncing-ball", "update": {"parameters": {"e": restitution}}, **keys}


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page that fails its test on any console message, error, dialog or request for another resource."""
    context = browser.new_context(offline=True, viewport={"width": 1100, "height": 900})
    page = context.new_page()
    noise: list[str] = []
    requests: list[str] = []

    def dismiss(dialog: Dialog) -> None:
        noise.append(dialog.message)
        dialog.dismiss()

    page.on("dialog", dismiss)
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert (noise, requests) == ([], [page.url.partition("#")[0]])
    context.close()


@pytest.fixture(scope="module")
def vehicle(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return adioss(tmp_path_factory.mktemp("vehicle"), "diagnose", WORKFLOWS / "vehicle.yaml")


@pytest.fixture(scope="module")
def variants(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The vehicle in 20 variants, on the starts of 5 drives."""
    folder = tmp_path_factory.mktemp("variants")
    head, rest = (WORKFLOWS / "vehicle.yaml").read_text().split("scenarios:")
    drives = [("us06", 60), ("us06", 100), ("udds", 60), ("hwfet", 60), ("wltc_3b", 60)]
    scenarios = {f"{name}{stop}": {"inputs": f"{WORKFLOWS}/cycles/{name}.csv", "stop": stop} for name, stop in drives}
    masses = {f"kg{mass}": {"parameters": {"glider.mass": mass}} for mass in range(1500, 2500, 50)}
    tail = rest[rest.index("kpis:") : rest.index("doe:")]
    (folder / "w.yaml").write_text(f"{head}scenarios: {json.dumps(scenarios)}\nvariants: {json.dumps(masses)}\n{tail}")
    return adioss(folder, "diagnose", "w.yaml")


def show(page: Page, out: Path) -> None:
    """Opens a report and unfolds it. Nothing may stick out of the page, a table or a chart."""
    page.goto((out / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    overflowing = page.evaluate("""() => {
        const wide = [...document.querySelectorAll('html, .table')].filter(box => box.scrollWidth > box.clientWidth + 1);
        const cut = [...document.querySelectorAll('.chart text')].filter(text => {
            const [own, chart] = [text, text.closest('.chart')].map(node => node.getBoundingClientRect());
            return own.width && (own.left < chart.left - 2 || own.right > chart.right + 2 || own.top < chart.top - 2);
        });
        return [...wide, ...cut].map(node => node.textContent.slice(0, 80));
    }""")
    assert overflowing == []


def times(figure: Locator) -> list[float]:
    return [float(text) for text in figure.locator(".axes text[text-anchor=middle]").all_text_contents()]


def point(page: Page, figure: Locator, fraction: float) -> None:
    """Moves the pointer to this fraction of the time axis."""
    figure.scroll_into_view_if_needed()
    x, y = figure.locator(".area").first.evaluate(
        """(area, fraction) => {
            const place = new DOMPoint(area.x.baseVal.value + fraction * area.width.baseVal.value, 100);
            const { x, y } = place.matrixTransform(area.ownerSVGElement.getScreenCTM());
            return [x, y];
        }""",
        fraction,
    )
    page.mouse.move(x, y)


def zoom(page: Page, figure: Locator, start: float, end: float) -> None:
    point(page, figure, start)
    page.mouse.down()
    point(page, figure, end)
    page.mouse.up()


def test_the_vehicle_page_has_every_part(page: Page, vehicle: Path) -> None:
    show(page, vehicle)
    assert "battery and motor explain" in page.locator("h1").inner_text()
    assert "partly cancel" in page.locator("header").inner_text()
    assert {"KPIs", "Culprits", "Modules", "Curves", "Proof", "Files"} <= set(page.locator("h2").all_inner_texts())
    assert page.locator(".node.bad").count() == 2
    text = page.locator("main").inner_text()
    report = json.loads((vehicle / "report.json").read_text())
    assert all(run["command"] in text for run in report["runs"])
    assert report["modules"]["motor"]["updated"]["hash"] in text


def test_dragging_zooms_and_the_readout_gives_the_simulated_value(page: Page, tmp_path: Path) -> None:
    kpis = {"height": {"value": "mean(ball.h)", "tolerance": "1%"}}
    show(page, diagnose(tmp_path, {"time": {"stop": 3, "step": 0.01}, "modules": {"ball": ball(0.7)}, "kpis": kpis}))
    figure = page.locator("figure.zoom", has_text="ball.h").first
    whole = (times(figure), figure.locator("path").first.get_attribute("d"))
    assert (whole[0][0], whole[0][-1]) == (0, 3)

    zoom(page, figure, 0.2 / 3, 0.4 / 3)
    assert len(times(figure)) > 2 and all(0.19 < time < 0.41 for time in times(figure))
    assert figure.locator("path").first.get_attribute("d") != whole[1]
    point(page, figure, 0.5)
    readings = dict(line.split(": ") for line in figure.locator(".readout").inner_text().splitlines()[1:])
    assert float(readings["reference"]) == pytest.approx(1 - 9.81 / 2 * 0.3**2, abs=1e-3)

    figure.get_by_role("button", name="Show all").click()
    assert (times(figure), figure.locator("path").first.get_attribute("d")) == whole


def test_a_million_rows_make_a_small_page_that_keeps_a_spike_of_one_row(page: Page, tmp_path: Path) -> None:
    (tmp_path / "force.csv").write_text("time,power\n0,0\n7777.76,0\n7777.77,90000\n7777.78,0\n10000,0\n")
    out = diagnose(
        tmp_path,
        {
            "time": {"stop": 10_000, "step": 0.01},
            "modules": {"battery": {"fmu": "example:battery-1.0", "update": {"fmu": "example:battery-1.1"}}},
            "connections": ["inputs.power -> battery.demand"],
            "scenarios": {"spike": {"inputs": "force.csv"}},
            "kpis": {"peak": {"value": "max(battery.current)", "tolerance": "0.1%"}},
        },
    )
    assert (out / "report.html").stat().st_size < 1_500_000
    show(page, out)
    figure = page.locator("figure.zoom", has_text="battery.current").first
    # A base load draws under 2 A, so the scale reaches 200 A only if the spike is drawn.
    assert max(map(float, figure.locator(".axes text[text-anchor=end]").all_text_contents())) >= 200


def test_twenty_modules_with_long_and_hostile_names_stay_readable_text(page: Page, tmp_path: Path) -> None:
    names = [f"{LONG}_{index}" for index in range(20)]
    modules = {name: ball(0.7 if index < 5 else 0.8, owner=HOSTILE) for index, name in enumerate(names)}
    total = " + ".join(f"mean({name}.h)" for name in names)
    out = diagnose(
        tmp_path,
        {
            "time": {"stop": 1, "step": 0.01},
            "modules": modules,
            "scenarios": {LONG: {}, "longer": {"stop": 2}},
            "kpis": {HOSTILE: {"value": total, "unit": HOSTILE, "tolerance": 0.001}},
        },
    )
    show(page, out)
    assert HOSTILE in page.locator("h1").inner_text()
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    cases = [case.name for suite in JUnitXml.fromfile(str(out / "junit.xml")) for case in suite]
    assert cases.count(f"kpi {HOSTILE}") == 2


@pytest.mark.parametrize("width", [1100, 390])
def test_a_hundred_scenarios_open_with_the_worst_and_show_one_at_a_time(page: Page, variants: Path, width: int) -> None:
    assert (variants / "report.html").stat().st_size < 5_000_000
    kpis = json.loads((variants / "report.json").read_text())["kpis"]
    worst = max(kpis, key=lambda kpi: abs(kpi["updated"] - kpi["reference"]) / kpi["limit"])
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((variants / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    lead, links = page.locator(".lead").last, page.locator(".matrix a")
    assert f"{worst['name']} in {worst['scenario']}" in lead.inner_text()
    assert (links.count(), links.first.inner_text()) == (100, worst["scenario"])
    assert links.first.bounding_box()["y"] < 700

    assert page.locator("article:visible h3").inner_text().startswith(worst["scenario"])
    links.nth(57).click()
    assert page.locator("article:visible h3").inner_text().startswith(links.nth(57).inner_text())


def test_a_module_keeps_its_colour(page: Page, vehicle: Path) -> None:
    show(page, vehicle)
    colours = {}
    for name in ["battery", "motor"]:
        swatches = page.locator(":is(th, td, h3):has(.swatch)", has_text=name).locator(".swatch")
        bars = page.locator(f"figure.narrow text.strong:text-is('{name}') + rect")
        assert swatches.count() >= 3 and bars.count() >= 2
        colours[name] = {
            *swatches.evaluate_all("all => all.map(node => getComputedStyle(node).backgroundColor)"),
            *bars.evaluate_all("all => all.map(node => getComputedStyle(node).fill)"),
        }
    assert len(colours["battery"]) == len(colours["motor"]) == 1 and colours["battery"] != colours["motor"]


def test_printing_unfolds_everything(page: Page, vehicle: Path) -> None:
    page.goto((vehicle / "report.html").as_uri())
    assert page.locator("details:not([open])").count() > 0
    assert page.pdf(format="A4").startswith(b"%PDF")
    assert page.locator("details:not([open])").count() == 0


def test_junit_fails_exactly_the_kpis_that_moved(vehicle: Path) -> None:
    suites = JUnitXml.fromfile(str(vehicle / "junit.xml"))
    passed = {(suite.name, case.name): case.is_passed for suite in suites for case in suite}
    kpis = json.loads((vehicle / "report.json").read_text())["kpis"]
    expected = {(kpi["scenario"], f"kpi {kpi['name']}"): kpi["within_tolerance"] for kpi in kpis}
    assert passed == {("adioss", "verdict"): False, **expected}
    assert suites.failures == list(passed.values()).count(False)


def test_the_sensitivity_page_has_every_plot(page: Page, tmp_path: Path) -> None:
    workflow = (WORKFLOWS / "ball.yaml").read_text().replace("samples: 1024", "samples: 64")
    (tmp_path / "ball.yaml").write_text(workflow)
    show(page, adioss(tmp_path, "sensitivity", "ball.yaml"))
    plots = {"The whole curve", "Indices over time", "Curves along score 2", "Error on held-out curves"}
    assert plots <= set(page.locator("figcaption").all_inner_texts())
    figure = page.locator("figure", has_text="Indices over time")
    zoom(page, figure, 0.5, 0.75)
    assert all(1.49 < time < 2.26 for time in times(figure))
