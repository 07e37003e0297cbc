import contextlib
import shutil
from pathlib import Path

import matplotlib
import nbformat
import pytest
from playwright.sync_api import sync_playwright

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.fixture(scope="session")
def run_notebook(spark, tmp_path_factory):
    """Run a notebook's cells in the shared session, as a kernel of its own would start another. Returns its names."""
    folder = tmp_path_factory.mktemp("notebooks")
    matplotlib.use("agg")

    def run(name):
        notebook, names = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4), {}
        nbformat.validate(notebook)
        with contextlib.chdir(folder):
            for number, cell in enumerate(notebook.cells):
                if cell.cell_type == "code":
                    exec(compile(cell.source, f"{name}, cell {number}", "exec"), names)
        return names

    return run


@pytest.fixture(scope="session")
def demo(run_notebook):
    """The quick start's names. It runs `pipeline` on a small synthetic archive, which several tests then read."""
    names = run_notebook("1-quick-start")
    return names | {"warehouse": Path(names["warehouse"].location)}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser):
    """Open a report with no network. The test fails on any error in the console, dialog or request."""
    faults, contexts = [], []

    def load(path, width=1200):
        contexts.append(
            browser.new_context(
                offline=True, has_touch=True, timezone_id="UTC", viewport={"width": width, "height": 900}
            )
        )
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield load
    for context in contexts:
        context.close()
    assert faults == []
