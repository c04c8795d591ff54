"""The HTML report in Chromium."""

import pytest
from playwright.sync_api import expect

from support import FILES, HARBOUR, HOSTILE, command

pytestmark = pytest.mark.browser
ARABIC = "تغادر العبارة عند الظهر. الرصيف مغلق للصيانة حتى 3 مارس.\n\nالكلاب تسافر مجانا. أحضر معطفا معك."


@pytest.fixture
def report_of(browser, tmp_path):
    """It fails a test in which the report throws, or asks for anything."""
    report, problems = tmp_path / "report.html", []

    def open_report(text, *arguments):
        command("-n", 3, "-f", "html", "-o", report, *arguments, text=text)
        page.goto(report.as_uri())
        return page

    with browser.new_page(permissions=["clipboard-read", "clipboard-write"]) as page:
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url == report.as_uri() or problems.append(request.url))
        yield open_report
    assert not problems


def background_within_the_window(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "it scrolls sideways"
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def test_the_keyboard_works_every_control(report_of):
    page = report_of(HARBOUR)
    kept = page.locator(".kept")
    expect(kept).to_have_count(3)
    page.keyboard.press("Tab")
    for key, count in [("ArrowRight", 4), ("End", page.locator("[data-step]").count()), ("Home", 1)]:
        page.keyboard.press(key)
        expect(kept).to_have_count(count)
    for key in ["Tab", "Space"]:
        page.keyboard.press(key)
    expect(page.locator("[data-step]:visible")).to_have_count(1)
    for key in ["Tab", "Enter"]:
        page.keyboard.press(key)
    expect(kept).to_have_count(3)


def test_it_fits_a_phone_and_follows_dark_mode_and_the_scripts_direction(report_of):
    page = report_of(HARBOUR)
    light = background_within_the_window(page)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 720})
    assert background_within_the_window(page) != light
    expect(report_of(ARABIC).locator("article")).to_have_css("direction", "rtl")
    background_within_the_window(page)


def test_markup_stays_text(report_of):
    page = report_of(HOSTILE)
    expect(page.locator("article")).to_have_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("unit", ["sentence", "word"])
def test_the_summary_its_counts_and_its_copy_follow_the_slider(report_of, unit):
    page = report_of(HARBOUR, "--unit", unit, "--from", "text")
    for key in ["End", "Home", *["ArrowRight"] * 5]:
        page.press("#amount", key)
        words = " ".join(page.locator(".kept").all_text_contents()).split()
        for count in "#status", "header":
            expect(page.locator(count)).to_contain_text(f"{len(words)} of {len(HARBOUR.split())} words")
    assert " ".join(page.locator("#summary .line:visible").all_inner_texts()).split() == words
    page.click("#copy")
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()").split() == words


def test_the_best_answer_has_its_page_and_leads_to_its_place(report_of):
    page = report_of("", FILES / "report.pdf", "-q", "can I pay for a ticket by card?")
    expect(page.locator("#answer small").last).to_contain_text("report.pdf, p. ")
    page.locator("#answer .line").last.click()
    expect(page.locator(".current")).to_have_text(page.locator("#answer .line > span").last.inner_text())
    expect(page.locator(".current")).to_be_in_viewport()


def test_a_kept_heading_with_nothing_under_it_is_in_the_summary(report_of):
    page = report_of("# Ferry\n\n## Ferry closed on Sundays\n\n## Dogs\n\nDogs ride free.", "--from", "markdown")
    page.press("#amount", "End")
    expect(page.locator("#summary")).to_contain_text("closed on Sundays", use_inner_text=True)


def test_a_kept_heading_is_copied_with_its_lines(report_of):
    page = report_of("# Do not\n\nFeed the seals on the quay.", "--from", "markdown")
    page.get_by_label("Copy with citations").check()
    page.click("#copy")
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()").startswith("# Do not\nFeed the seals")
