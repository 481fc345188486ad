"""The HTML report in a real browser, opened as a local file."""

from itertools import pairwise

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from tests.report import summaries
from tests.report.browser import Browser
from tests.report.summaries import AWKWARD, SMALL, summary_of, table_of, typical
from wringerx.report.campaign import page
from wringerx.report.campaign.ranking import SHOWN_ORDER
from wringerx.report.terminal import one_line

pytestmark = pytest.mark.slow

DASH = "\N{EN DASH}"


class CampaignBrowser(Browser):
    def open(self, summary, db="n.db", **screen):
        page.write_html(self.path, summary, db)
        self.show(**screen)

    def sort(self, selector, heading):
        column = self.texts(f"{selector} thead th").index(heading) + 1
        self.find(f"{selector} th:nth-child({column}) button").click()

    def copy(self, selector):
        """Clicks, and pastes into a field as a user would into a terminal."""
        self.ask("document.querySelector('#copied span').textContent = ''")
        self.find(selector).click()
        WebDriverWait(self.driver, 60).until(lambda _: self.texts("#copied span") == ["Copied"])
        field = self.ask("document.body.appendChild(document.createElement('textarea'))")
        field.send_keys(webdriver.Keys.SHIFT, webdriver.Keys.INSERT)
        return field.get_property("value")


@pytest.fixture
def browser(driver, tmp_path):
    return CampaignBrowser(driver, tmp_path)


def test_the_verdict_and_the_broken_limit_come_first(browser):
    browser.open(typical())
    assert browser.driver.title == "nightly.toml: failed"
    assert browser.texts("#verdict, #limits li, #warnings li") == [
        "Failed 1 of 2 limits exceeded, and 1 hunt found a violation",
        "exceeded crash in memory is at most 0; found 290",
        "holds hang in the campaign is at most 1%; found 0.1%",
        "warning TIMER3 is not modelled",
    ]
    assert browser.texts("#hunts h3") == ["violated tasks", "exhausted log", "bounded radio"]
    assert browser.ask("performance.getEntriesByType('resource')") == []


def test_areas_have_intervals_and_scaled_counts_only_in_a_sample(browser):
    browser.open(typical())
    _, _, exact, _, _, sampled = browser.rows("#overview")
    assert (exact["table and area"], exact["crash"]) == ("sp", "200 50.0%")
    assert exact["failures in the space"] == "200 exact"
    assert sampled["crash"] == f"200 50.0% 45.1{DASH}54.9%"
    assert sampled["failures in the space"] == f"≈ 200,000 174,000{DASH}230,000"


def test_functions_are_split_by_area_with_their_hit_ratios(browser):
    browser.open(typical())
    rows = browser.rows("#table-1 .functions")
    assert [(row["function"], row["crash"], row["hit ratio"]) for row in rows] == [
        ("push", "200", "100%"),
        ("ram", "0", "100%"),
        ("sp", "200", "100%"),
        ("pop", "90", "3.5%"),
        ("ram", "90", "1.1%"),
        ("sp", "0", "100%"),
        ("idle ram", "0", "100%"),
    ]
    browser.find("#table-1 .functions [type=checkbox]").click()
    assert browser.names("#table-1 .functions") == ["push", "pop", "idle"]


def test_places_and_lines_start_with_the_most_failures_and_sort_by_value(browser):
    browser.open(typical())
    assert browser.names("#table-1 .lines")[:3] == ["push.c:10", "pop.c:20", "idle.c:30"]
    assert browser.rows("#table-1 .detectors")[0]["violation"] == "queue-in-bounds"
    places = "#table-2 .places"
    assert browser.names(places) == ["queue", "sp", "flag"]
    for heading, names in [
        ("hit ratio", ["sp", "flag", "queue"]),
        ("faults", ["queue", "sp", "flag"]),
        ("faults", ["flag", "sp", "queue"]),
        ("failures in the space", ["queue", "sp", "flag"]),
        ("place", ["flag", "queue", "sp"]),
    ]:
        browser.sort(places, heading)
        assert browser.names(places) == names


def test_a_click_copies_the_command(browser):
    # Rows are 64-bit, which JavaScript's numbers are not.
    summary = typical()
    summary.tables[0].places[0].rows["crash"] = 2**62 + 1
    browser.open(summary, db="last night.db")
    start = "wringerx replay 'last night.db'"
    assert browser.copy("#table-1 .places [data-row]") == f"{start} --row {2**62 + 1}"
    assert browser.copy("#table-1 .places tbody:nth-of-type(3) .copy") == f"{start} --row 4"
    assert browser.copy("#hunts .copy") == f"{start} --finding 0"
    browser.ask("delete Navigator.prototype.clipboard")
    assert browser.copy("#table-1 .example .copy") == f"{start} --row 0"


def test_the_map_puts_each_outcome_at_its_time_however_rare(browser):
    rare = [
        ("queue", "ram", "f", 1, 32, "not-manifested", 10**9),
        ("queue", "ram", "f", 1, 32, "hang", 1),
    ]
    browser.open(summary_of(table_of("memory", SMALL + rare)))
    assert browser.texts(".band:not(.axis) > span") == ["queue", "flag", "sp"]
    band, hang = browser.find(".band svg"), browser.find(".band path.hang")
    assert (hang.rect["x"] - band.rect["x"]) / band.rect["width"] == pytest.approx(0.5, abs=0.002)
    assert hang.rect["height"] >= 1
    webdriver.ActionChains(browser.driver, 0).move_to_element_with_offset(band, 5, 0).perform()
    assert browser.texts("#tip") == [
        "queue instructions 3,200 to 3,299 hang 1 not-manifested 1,000,000,000"
    ]
    browser.find(".legend .crash").click()
    fills = "[...document.querySelectorAll(arguments[0])].map(e => getComputedStyle(e).fill)"
    chosen, others = (set(browser.ask(fills, s)) for s in ("path.crash", "path:not(.crash)"))
    assert len(chosen) == len(others) == 1 and chosen != others


def test_thousands_of_functions_are_there_but_only_a_few_are_laid_out(browser):
    browser.open(summaries.large(2000))
    assert browser.ask("document.querySelectorAll('*').length") < 3000
    assert browser.texts(".functions .shown") == ["5 of 2,000"]
    browser.find(".functions .more").click()
    assert browser.texts(".functions .shown") == ["20 of 2,000"]
    search = browser.find(".functions [type=search]")
    search.send_keys("TASK_1999")
    assert browser.names(".functions") == ["task_1999", "ram", "stack", "sp"]
    search.send_keys("x")
    assert browser.texts(".functions .shown") == ["No name matches."]


def test_what_is_left_out_is_counted(browser, monkeypatch):
    monkeypatch.setattr(page, "MOST_ENTRIES", 2)
    browser.open(summary_of(table_of("memory", SMALL)))
    assert browser.names(".places") == ["queue", "sp"]
    assert browser.texts(".places ~ .aside")[:2] == [
        "No fault had any effect in 1 other place.",
        "The CSV and the JSON have 1 more, with no more failures than these.",
    ]


def test_with_no_script_everything_shows_with_its_row(browser):
    browser.open(summaries.large(30), has_scripts=False)
    assert len(browser.names(".functions")) == 30 * 4
    assert browser.texts(".controls") == []
    assert browser.rows(".places")[0]["replay"].startswith("--row ")


def test_names_stay_text(browser):
    browser.open(summaries.awkward(), db="".join(AWKWARD[:2]))
    assert browser.ask("document.querySelectorAll('img, [onerror], [onmouseover]').length") == 0
    assert browser.ask("document.scripts.length") == 1
    shown = [one_line(text).strip() for text in AWKWARD]
    assert browser.texts("nav a")[2:] == browser.texts("#table-1 .band:not(.axis) > span") == shown
    assert sorted(browser.texts("#table-1 .functions tr:not(.part) > th:not([scope])")) == sorted(
        shown
    )
    assert browser.driver.title.startswith(AWKWARD[0])
    webdriver.ActionChains(browser.driver, 0).move_to_element(browser.find(".band svg")).perform()
    assert browser.texts("#tip b") == [AWKWARD[0]]


@pytest.mark.parametrize("summary", [typical, summaries.awkward])
def test_only_tables_scroll_sideways_on_a_phone(browser, summary):
    browser.open(summary(), db="long" * 40, width=360)
    assert browser.ask("document.documentElement.scrollWidth") <= 360


def test_the_overview_fits_a_laptop_with_nine_digit_counts(browser):
    faults = [("queue", "ram", "main", 1, 0, outcome, 234_567_890) for outcome in SHOWN_ORDER]
    browser.open(summary_of(table_of("memory", faults), table_of("sampled", SMALL, scale=10**6)))
    table = browser.find("#overview .scroll")
    assert table.get_property("scrollWidth") <= table.get_property("clientWidth")


def luminance(colour):
    channels = [int(colour[start : start + 2], 16) / 255 for start in (1, 3, 5)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_and_neighbours_in_a_bar_differ_without_their_hue(browser, scheme):
    def level(name):
        colour = "getComputedStyle(document.body).getPropertyValue(arguments[0])"
        return luminance(browser.ask(colour, f"--{name}")) + 0.05

    def contrast(*names):
        return max(map(level, names)) / min(map(level, names))

    browser.open(typical(), scheme=scheme)
    assert (level("paper") < level("ink")) == (scheme == "dark")
    for text in ("ink", "faint", "link", "failed", "passed", "inconclusive"):
        assert min(contrast(text, "paper"), contrast(text, "panel")) >= 4.5, text
    for pair in pairwise(SHOWN_ORDER):
        assert contrast(*pair) >= 1.3, pair
