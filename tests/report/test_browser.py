"""What a reviewer does with a report, in Chromium: as a file, and in a frame like MLflow's."""

from itertools import product

import pytest

from spansweep.operations.report import log_report
from tests.report.pages import conclude

RATES = [float(f"{1e-5 * 1.5**i:.3g}") for i in range(14)]
TRIALS = "[data-table=trials]"
both_ways = pytest.mark.parametrize("framed", [False, True])


@pytest.fixture(scope="module")
def report(new_store, new_sweep):
    """42 scored trials, whose F1 rises with the learning rate, and one that failed."""
    store = new_store()
    sweep = new_sweep(store, "search=tpe", "space.lr=1e-5..3e-3", "space.eps=1e-8")
    sizes = [(16, "adam"), (32, "adamw"), (128, "adamw")]
    for i, (lr, (size, optimizer)) in enumerate(product(RATES, sizes)):
        sweep.add([0.3 + i / 100], lr=lr, batch_size=size, optimizer=optimizer, by_epoch=False)
    sweep.add([], lr=3e-3, outcome="failed", error="out of memory")
    sweep.end()
    conclude(sweep)
    return log_report(store, sweep.run.id)


def column(page, heading, table=TRIALS):
    """Its cells in the rows that are shown."""
    index = page.locator(f"{table} th").all_text_contents().index(heading)
    return page.locator(f"{table} tbody tr:visible td:nth-child({index + 1})").all_text_contents()


def sort(page, heading, table=TRIALS):
    page.locator(table).get_by_role("button", name=heading, exact=True).click()
    return column(page, heading, table)


def lines(page):
    return page.locator(".parallel polyline:not(.out)").count()


@both_ways
def test_a_table_sorts_by_value_both_ways_and_back(report, visit, framed):
    page = visit(report, framed=framed)
    assert len(column(page, "F1")) == 20
    page.get_by_role("button", name="Show all 43 rows").click()
    first = column(page, "run")
    rates = sorted([*RATES * 3, 3e-3])
    assert list(map(float, sort(page, "lr"))) == rates[::-1]
    assert list(map(float, sort(page, "lr"))) == rates
    assert page.locator("th[aria-sort=ascending]").all_text_contents() == ["lr"]
    sort(page, "lr")
    assert column(page, "run") == first
    # The failed trial has no score, and is last in either direction.
    assert [sort(page, "F1")[::42] for _ in range(2)] == [["0.7100", ""], ["0.3000", ""]]
    *types, macro, micro = sort(page, "type", "[data-table=types]")
    assert (types, macro, micro) == (sorted(types), "(macro average)", "(micro average)")


def test_a_filter_takes_words_and_comparisons_and_the_plot_follows(report, visit):
    page = visit(report)
    for typed, count in {
        "MEMORY": 1,
        "adamw": 28,
        "optimizer=adam": 15,
        "optimizer!=adam batch_size>32": 14,
        "F1 >= 0.7": 2,
        "lr<2e-5 outcome=completed": 6,
        "best_epoch=1 f1<0.31": 1,
        "lr>": 43,
        "(unknown>1": 0,
    }.items():
        page.locator(f"{TRIALS} input[type=search]").fill(typed)
        assert page.locator(f"{TRIALS} output").inner_text() == f"{count} of 43 rows", typed
        assert (lines(page), len(column(page, "F1"))) == (count, 20 if count == 43 else count)


@both_ways
def test_ranges_on_the_plots_axes_choose_the_tables_rows(report, visit, framed):
    page = visit(report, framed=framed)
    mouse = (page.page if framed else page).mouse
    page.locator(".parallel svg").scroll_into_view_if_needed()
    axis = page.locator("[data-axis=lr] line").first.bounding_box()
    mouse.move(axis["x"], axis["y"] + axis["height"] / 2)
    mouse.down()
    mouse.move(axis["x"] + 60, axis["y"] + axis["height"] + 30, steps=3)
    mouse.up()
    # Half of a logarithmic axis.
    lower = {lr for lr in RATES if lr < (1e-5 * 3e-3) ** 0.5}
    assert set(map(float, column(page, "lr"))) == lower and lines(page) == 3 * len(lower)
    page.locator("[data-axis=batch_size] text", has_text="128").click()
    assert column(page, "batch_size") == ["128"] * len(lower)

    page.get_by_label("lr", exact=True).uncheck()
    page.get_by_label("seconds").check()
    assert page.locator(".axis .heading title").all_text_contents() == [
        "F1",
        "batch_size",
        "optimizer",
        "seconds",
    ]
    assert lines(page) == len(RATES)
    page.get_by_role("button", name="Clear the ranges").click()
    assert lines(page) == 43
    assert page.locator("polyline.winner").text_content().startswith("F1 0.7100")


@both_ways
def test_tab_goes_on_from_a_section_and_back_returns_to_its_link(report, visit, framed):
    page = visit(report, framed=framed)
    window = page.page if framed else page
    link = page.get_by_role("link", name="Types", exact=True)
    link.focus()
    before = page.evaluate("scrollY")
    window.keyboard.press("Enter")
    assert abs(page.locator("#types").evaluate("part => part.getBoundingClientRect().top")) < 5
    window.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('section').id") == "types"

    window.evaluate("history.back()")
    page.locator("nav a:focus").wait_for()
    page.locator("html").evaluate("() => new Promise(requestAnimationFrame)")
    assert page.evaluate("scrollY") == before
    window.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.text") == "Cost"


def test_on_a_phone_every_f1_and_figure_is_in_view(report, visit):
    page = visit(report, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    names = ("trials", "types", "best-points", "comparison")
    headers = [page.locator(f"[data-table={name}] th", has_text="F1").first for name in names]
    for each in [*headers, page.locator(".heat.marked"), *page.locator(".panels svg").all()]:
        box = each.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 360, each


def test_without_a_script_every_row_is_there(report, visit):
    assert len(column(visit(report, java_script_enabled=False), "F1")) == 43
