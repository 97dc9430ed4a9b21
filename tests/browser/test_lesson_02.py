"""Lesson 02 in JupyterLab, operated with the mouse."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Notebook, get_live_image, run_server

pytestmark = pytest.mark.slow

LESSON = "02_prioritized_replay.ipynb"
PER_RED = [213, 94, 0]

# Returns the loaded image's checksum, and the last column of the left plot that has PER's color.
MEASURE_IMAGE_JS = """(image, color) => {
  if (!image.complete || !image.naturalWidth) return null;
  const [width, height] = [image.naturalWidth, image.naturalHeight];
  const context = new OffscreenCanvas(width, height).getContext('2d');
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, width, height).data;
  let checksum = 0, rightEdge = 0;
  for (let i = 0; i < width * height; i++) {
    const rgb = pixels.subarray(4 * i, 4 * i + 3), x = i % width;
    checksum = (31 * checksum + rgb[0] + rgb[1] + rgb[2]) | 0;
    const inPlot = x < width / 3 && i / width > height / 6;
    if (inPlot && rgb.every((value, k) => Math.abs(value - color[k]) < 12))
      rightEdge = Math.max(rightEdge, x);
  }
  return {checksum, rightEdge};
}"""


@pytest.fixture
def notebook(page, tmp_path, monkeypatch):
    """The copy of the lesson that `rlcourse lab` writes, with its first cell run."""
    monkeypatch.delenv("RLCOURSE_CORES")  # its panels train in workers, as a learner's do
    with run_server(tmp_path) as info:
        notebook = Notebook(page, info, LESSON)
        notebook.run_cell(notebook.find_cell("import rlcourse as rl"))
        yield notebook


def wait_for_image(cell, condition="true"):
    """Wait until the cell's image meets a JavaScript condition on `checksum` and `rightEdge`."""
    handle = cell.page.wait_for_function(
        f"""([image, color]) => {{
          const metrics = ({MEASURE_IMAGE_JS})(image, color);
          return metrics && (({{checksum, rightEdge}}) => {condition})(metrics) && metrics;
        }}""",
        arg=[get_live_image(cell).element_handle(), PER_RED],
        polling=500,
    )
    return handle.json_value()


def test_each_explorer_slider_changes_image(notebook):
    cell = notebook.run_cell(notebook.find_cell("rl.explore(", "draw_priorities"))
    # One jump to a slider's end gives one new image and a known line of text, so a late frame
    # from one slider cannot be mistaken for the next one's.
    for label, end, text in [
        ("α", 1, "drawn 401.0 times as often as the last, and has 36.5 times"),
        ("β", 0, "drawn 401.0 times as often as the last, and has 401.0 times"),
        ("ε", 1, "drawn 1.4 times as often as the last, and has 1.4 times"),
    ]:
        before = wait_for_image(cell)["checksum"]
        notebook.drag_slider(cell, label, end, steps=1)
        expect(cell.locator(".rl-live")).to_contain_text(text)
        assert wait_for_image(cell, f"checksum !== {before}")["checksum"] != before


def test_curves_grow_during_training_and_remain_after_stop(notebook):
    index = notebook.find_cell("rl.live(", "def make_sparse_agents")
    # Use enough steps that training cannot finish before Stop is clicked.
    notebook.edit_cell(index, "steps=3000", "steps=30_000")
    cell = notebook.run_cell(index)
    panel, stop = cell.locator(".rl-live"), cell.get_by_role("button", name="Stop")

    first = wait_for_image(cell, "rightEdge > 0")["rightEdge"]
    wait_for_image(cell, f"rightEdge > {first + 2}")
    expect(panel).to_contain_text("Training")

    stop.click()
    expect(panel).to_contain_text("Stopped")
    expect(stop).to_be_disabled()
    expect(cell.get_by_role("button", name="Run again")).to_be_enabled()

    # The last cell waits for all training. It would block if Stop had only changed the label.
    notebook.run_cell(notebook.find_cell("rl.wait()"))
    expect(panel).to_contain_text("Stopped")
    assert wait_for_image(cell)["rightEdge"] > first
    expect(
        notebook.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    ).to_have_count(0)


def test_narrow_layout_reload_and_restart(notebook):
    page = notebook.page
    page.set_viewport_size({"width": 900, "height": 1000})
    page.evaluate("jupyterapp.shell.expandLeft()")
    source = notebook.run_cell(notebook.find_cell("rl.source(")).locator("pre > code").first
    expect(source).to_have_css("white-space", "pre")
    expect(page.locator("mjx-container[display]").first).to_have_css("overflow-x", "auto")

    cell = notebook.run_cell(notebook.find_cell("rl.explore(", "draw_priorities"))
    notebook.save()
    notebook.reload()
    cell.scroll_into_view_if_needed()
    notebook.drag_slider(cell, "α", 1, steps=1)
    expect(cell.locator(".rl-live")).to_contain_text("drawn 401.0 times as often")

    notebook.restart_kernel()
    expect(cell.locator(".rl-live")).to_be_hidden()
    expect(cell.get_by_text("A still image with method = proportional, α = ")).to_be_visible()
    expect(cell.locator("img:visible")).to_have_count(1)
