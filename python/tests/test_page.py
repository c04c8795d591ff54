import pytest

import gistr
from support import FILES, HARBOUR, HOSTILE, serving

pytestmark = pytest.mark.browser


@pytest.fixture
def page(browser, server):
    """It fails a test in which the page throws, or asks anything of another site."""
    own, problems = f"http://127.0.0.1:{server.port}/", []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(own)
        yield page
    assert not problems


def highlighted(page):
    page.locator('#view[aria-busy="false"]').wait_for(state="attached")
    return page.locator(".kept").all_text_contents()


def expected(**options):
    return gistr.summarize(HARBOUR.encode(), tokenizer="o200k_base", **options)


def texts(summary):
    return [span.text for span in summary.spans]


def test_dragging_the_budget_highlights_what_the_library_keeps(page):
    page.fill("#text", HARBOUR)
    assert highlighted(page) == texts(expected(ratio=0.25))
    assert page.text_content("article") == HARBOUR.rstrip()
    box = page.locator("#amount").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.7, box["y"] + box["height"] / 2, steps=20)
    summary = expected(ratio=int(page.input_value("#amount")) / 100)
    assert highlighted(page) == texts(summary) and len(summary.spans) > 8
    page.mouse.up()
    assert page.text_content("#status") == f"{summary.input.tokens} → {summary.output.tokens} tokens"
    page.click("#copy")
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == summary.text


def test_the_question_unit_and_method_take_effect(page):
    page.fill("#text", HARBOUR)
    page.fill("#tokens", "20")
    page.fill("#query", "can lorries board?")
    assert highlighted(page) == texts(expected(tokens=20, query="can lorries board?"))
    page.select_option("#unit", "word")
    page.select_option("#method", "tfidf")
    assert highlighted(page) == texts(expected(tokens=20, query="can lorries board?", unit="word", method="tfidf"))
    page.select_option("#method", "lead")
    highlighted(page)
    assert "takes no account of `query`" in page.text_content("#problem")


def test_files_can_be_dropped_or_chosen_and_a_bad_one_is_named(page):
    page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "<i>dam.txt"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        HOSTILE,
    )
    page.set_input_files("#picker", [FILES / "report.pdf", FILES / "scan.pdf"])
    assert not highlighted(page) and "scan.pdf" in page.text_content("#problem")
    page.get_by_label("Remove scan.pdf").click()
    assert highlighted(page) and page.locator("h2").all_text_contents() == ["<i>dam.txt", "report.pdf"]
    assert page.locator("article").first.text_content() == HOSTILE and page.locator("img, i").count() == 0


def test_it_fits_a_phone_and_follows_dark_mode(page):
    page.fill("#text", HARBOUR)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 340, "height": 700})
    assert highlighted(page) and page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_it_asks_for_the_token(browser):
    with serving("--token", "sesame") as server, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{server.port}/")
        page.fill("#text", HARBOUR)
        assert not highlighted(page)
        page.fill("#token", "sesame")
        assert highlighted(page)
