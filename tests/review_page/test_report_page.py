"""The page of `kbrisk report`, in a browser."""

import pytest
from reviewed import LINKS, checked

from kbrisk import api


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    page = tmp_path_factory.mktemp("report") / "report.html"
    return api.report(LINKS, checked(api.sample(LINKS, 200)), page), page


def test_the_plots_show_the_figures_where_their_axes_say(browser, sampled):
    report, page = sampled
    browser.open(page)
    assert f"{report.estimate.error_rate:.1%} of the links are wrong" in browser.text("#rate")
    drawn = browser.run(
        """const table = document.querySelector("#parts table");
        const middle = (node) => {
          const box = node.getBoundingClientRect();
          return box.x + box.width / 2;
        };
        const ticks = table.querySelectorAll("text");
        const [zero, last] = [ticks[0], ticks[4]].map(middle);
        const share = (x) => (x - zero) / (last - zero) * parseFloat(ticks[4].textContent) / 100;
        return [...table.querySelectorAll("tbody tr")].map((row) => {
          const range = row.querySelector(".range").getBoundingClientRect();
          return [middle(row.querySelector("circle")), range.left, range.right].map(share);
        })"""
    )
    parts = next(iter(report.breakdowns.values()))
    assert drawn == [pytest.approx(part.error_rate, abs=0.01) for part in parts]
    assert len(browser.texts("#thresholds circle")) == len(report.thresholds) + 1 == 10


def test_it_loads_nothing_fits_a_phone_and_unfolds(browser, sampled):
    browser.resize(400, 800)
    browser.open(sampled[1])
    assert browser.run("return performance.getEntriesByType('resource').length") == 0
    assert browser.run("return document.documentElement.scrollWidth <= innerWidth")
    row = browser.find("#unchecked details tbody tr")
    assert not row.is_displayed()
    browser.find("#unchecked summary").click()
    assert row.is_displayed()


def test_a_users_text_stays_text(browser, tmp_path):
    marked = "</table><b id=x>{{ 1 }}&amp;"
    rows = [
        {"mention": marked, "entity": marked + str(n % 2), marked: marked * (n % 2)}
        for n in range(8)
    ]
    api.report(rows, out=tmp_path / "report.html")
    browser.open(tmp_path / "report.html")
    assert "These links are unchecked" in browser.text("#rate")
    assert browser.texts("#unchecked tbody th") == [marked] * 2
    assert marked in browser.text("#parts h3") and not browser.texts("#x")
