"""The server's page in Chromium, used as a reader would."""

import re

import pytest
from playwright.sync_api import expect

import gistr
from support import FILES, HARBOUR, HOSTILE, REPOSITORY, serving, story

pytestmark = pytest.mark.browser
ANSWER = "The lighthouse keeper's parrot is called Admiral."
LONG = "\n\n".join([*(story(seed, 9) for seed in range(250)), ANSWER, *(story(-seed, 9) for seed in range(1, 30))])
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.fixture
def page(browser, server):
    """It fails a test in which the page throws, or asks anything of another site."""
    own, problems = f"http://127.0.0.1:{server.port}/", []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(own)
        settle(page)
        yield page
    assert not problems


def settle(page):
    page.locator('#view[aria-busy="false"]').wait_for(state="attached")


def highlighted(page):
    settle(page)
    return page.locator(".kept").all_text_contents()


def expected(**options):
    return gistr.summarize(HARBOUR.encode(), **options)


def texts(summary):
    return [span.text for span in summary.spans]


def copied(page):
    page.click("#copy")
    page.get_by_text("Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def paste(page, text):
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.press("#text", "ControlOrMeta+v")


def drop(page, paths, x=600, y=650):
    """A drag from outside the browser, which an event made by a script is not."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ["dragEnter", "dragOver", "dragOver", "drop"]:
        session.send("Input.dispatchDragEvent", {"type": kind, "x": x, "y": y, "data": data})


def test_the_summary_comes_first_under_its_headings_and_a_line_leads_to_its_place(page):
    page.fill("#text", HARBOUR)
    summary = expected(words=150)
    assert highlighted(page) == texts(summary) and page.text_content("article") == HARBOUR.rstrip()
    assert page.locator("#summary .line > span").all_text_contents() == texts(summary)
    assert "What changes for passengers" in page.inner_text("#summary")
    assert page.locator("#summary").bounding_box()["x"] < page.locator("#sources").bounding_box()["x"]
    page.locator("#summary .line").last.click()
    expect(page.locator(".current")).to_have_text(texts(summary)[-1])
    expect(page.locator(".current")).to_be_in_viewport()


def test_hiding_the_rest_leaves_the_kept_parts_highlighted(page):
    page.fill("#text", HARBOUR)
    kept = highlighted(page)
    page.get_by_label("Hide the rest").check()
    assert page.inner_text("#sources").split() == " ".join(kept).split()
    expect(page.locator(".kept").first).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")


@pytest.mark.parametrize("measure", ["words", "sentences", "tokens"])
def test_the_count_is_never_over_the_budget_during_a_drag(page, measure):
    page.fill("#text", HARBOUR)
    page.get_by_label("Budget counted in").select_option(measure)
    settle(page)
    page.evaluate("""() => {
        window.seen = [];
        const [budget, status] = ["budget", "status"].map((id) => document.getElementById(id));
        const look = () => { seen.push([budget.value, status.value]); requestAnimationFrame(look); };
        look();
    }""")
    box = page.locator("#amount").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in [1.1, 0.3]:
        page.mouse.move(box["x"] + box["width"] * share, y, steps=12)
        summary = expected(**{measure: int(page.input_value("#budget"))})
        assert highlighted(page) == texts(summary)
        counts = (getattr(counts, measure) for counts in (summary.output, summary.input))
        assert page.text_content("#status") == "{} of {} ".format(*counts) + measure
        # `wait_for_function` polls with eval, which the page's policy forbids.
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate("seen.at(-1)[1]") == page.text_content("#status")
    page.mouse.up()
    shown = [(int(budget), int(count.split()[0])) for budget, count in page.evaluate("seen") if " of " in count]
    assert len(set(shown)) > 2 and all(count <= budget for budget, count in shown)


def test_copy_waits_for_the_new_summary_and_can_cite(page):
    page.fill("#text", HARBOUR)
    settle(page)
    held = []
    page.route("**/page/view", lambda route: held.append(route))
    with page.expect_request("**/page/view"):
        page.fill("#budget", "30")
    page.click("#copy")
    assert page.text_content("#copy") == "Copy"
    held[0].continue_()
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == expected(words=30).text
    page.get_by_label("Copy with citations").check()
    assert copied(page).splitlines() == [f"{line} [pasted text]" for line in expected(words=30).text.splitlines()]


def test_the_best_answer_in_a_long_text_is_in_view_in_both_panes(page):
    paste(page, LONG)
    page.fill("#query", "what is the parrot called?")
    settle(page)
    expect(page.locator("#answer .line > span")).to_have_text(ANSWER)
    expect(page.locator("#answer")).to_be_in_viewport(ratio=1)
    expect(page.locator(".kept", has_text="parrot")).to_be_in_viewport()


@pytest.mark.parametrize("method", ["auto", "bm25"])
def test_it_says_when_nothing_matches(page, method):
    page.fill("#text", HARBOUR)
    page.select_option("#method", method)
    page.fill("#query", "kafka consumer lag")
    expect(page.locator("#answer")).to_contain_text("Nothing matches")


def test_an_answer_from_a_pdf_has_its_file_and_page(page):
    page.set_input_files("#picker", FILES / "report.pdf")
    page.fill("#query", query := "what did the officers recommend?")
    spans = gistr.summarize(FILES / "report.pdf", query=query, words=150, quiet=True).spans
    best = max(spans, key=lambda span: span.relevance)
    expect(page.locator("#answer .line", has_text=best.text).locator("small")).to_have_text(
        f"report.pdf, p. {best.page}"
    )
    page.get_by_label("Copy with citations").check()
    assert f"{best.text} [report.pdf, p. {best.page}]" in copied(page)


def test_a_long_text_by_the_word_is_cut_into_blocks_that_lay_out_quickly(page):
    page.fill("#text", text := LONG.replace("\n\n", " "))
    page.select_option("#unit", "word")
    page.fill("#budget", "8000")
    assert len(" ".join(highlighted(page)).split()) > 7000 and page.text_content("article") == text
    assert max(map(len, page.locator("article > div").all_text_contents())) < 4000


def test_code_keeps_its_layout(page):
    page.set_input_files("#picker", REPOSITORY / "samples/tides.py")
    for block in page.locator("article > div").first, page.locator("#summary .line").first:
        expect(block).to_have_css("font-family", re.compile("monospace"))
    page.fill("#budget", "40")
    page.get_by_label("Copy with citations").check()
    assert re.search(r"\[tides.py, line \d+\]\n…\n", copied(page))
    assert re.search(r"^ {4}\S", page.inner_text("#summary"), re.MULTILINE)


def test_a_row_answers_under_its_header(page, tmp_path):
    rows = "".join(f"Sailor{number},Quay{number},{1000 + number}\n" for number in range(80))
    (table := tmp_path / "crew.csv").write_text(f"name,city,salary\n{rows}Zelda,Oslo,9100\n")
    page.set_input_files("#picker", table)
    page.fill("#query", "What is the salary of Zelda?")
    expect(page.locator("#answer .line > span")).to_have_text(["name,city,salary", "Zelda,Oslo,9100"])


def test_json_keeps_its_commas_and_with_the_rest_hidden_its_spacing(page, tmp_path):
    (data := tmp_path / "boat.json").write_text('{\n  "name": "Tern",\n  "crew": 4,\n  "berth": 7\n}\n')
    page.set_input_files("#picker", data)
    expect(page.locator("#summary")).to_contain_text('"crew": 4,')
    page.get_by_label("Hide the rest").check()
    first, second = (page.locator(".kept", has_text=key).bounding_box() for key in ("name", "crew"))
    assert second["y"] - first["y"] == pytest.approx(first["height"], abs=1)


def test_a_unit_that_changes_the_method_says_so(page):
    page.fill("#text", HARBOUR)
    page.select_option("#method", "textrank")
    page.select_option("#unit", "word")
    expect(page.locator("#problem")).to_have_text("textrank cannot pick words, so the method is now auto.")
    page.select_option("#unit", "sentence")
    assert highlighted(page) == texts(expected(words=150, method="textrank"))
    page.fill("#query", "can lorries board?")
    expect(page.locator("#problem")).to_contain_text("textrank takes no account of the question.")


def test_a_file_that_cannot_be_used_is_named_and_the_others_are_read(page, tmp_path):
    files = {
        "<i>dam.txt": HOSTILE.encode(),
        "photo.png": PNG,
        "huge.txt": b"tide " * 3_600_000,
        "a.bin": bytes(range(256)),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    page.set_input_files("#picker", [*(tmp_path / name for name in files), FILES / "report.pdf", FILES / "notes.docx"])
    expect(page.locator("#sources h2")).to_have_text(["<i>dam.txt", "report.pdf", "notes.docx"])
    notes = page.locator("#problem li").all_text_contents()
    assert [note.split(":")[0] for note in notes] == ["Skipped huge.txt", "Skipped photo.png", "Skipped a.bin"]
    assert not re.search("--|`|_", " ".join(notes)) and page.locator("#files .skipped").count() == 3
    assert page.locator("article").first.text_content() == HOSTILE and page.locator("img, i").count() == 0
    page.get_by_label("Remove photo.png").click()
    expect(page.locator("#problem li")).to_have_count(2)


def test_files_and_folders_can_be_dropped_anywhere_and_are_added_once(page, tmp_path):
    for name in ["notes/a.txt", "notes/old/b.txt", "notes/.git/config"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(story(name))
    for x, y in [(5, 715), (640, 500), (1270, 10)]:
        drop(page, [FILES / "report.pdf"], x, y)
        expect(page.locator("article")).to_have_count(1)
        settle(page)
    drop(page, [tmp_path / "notes"])
    expect(page.locator("#sources h2")).to_have_text(["report.pdf", "notes/a.txt", "notes/old/b.txt"])
    expect(page.locator("#problem")).to_be_hidden()


def test_editing_the_budget_is_no_error(page):
    page.fill("#text", HARBOUR)
    page.fill("#budget", "50")
    before = highlighted(page)
    page.press("#budget", "Home")
    page.press("#budget", "Delete")
    assert highlighted(page) == before and page.locator("#problem").is_hidden() and page.is_disabled("#copy")
    page.press("#budget", "3")
    assert highlighted(page) == texts(expected(words=30))


def test_a_reload_keeps_the_text_and_the_question(page):
    page.fill("#text", HARBOUR)
    page.fill("#query", "can lorries board?")
    page.select_option("#method", "bm25")
    before = highlighted(page)
    page.reload()
    assert highlighted(page) == before and page.input_value("#text") == HARBOUR
    assert page.input_value("#method") == "bm25"


def test_every_control_has_a_label(page):
    unlabelled = "(all) => all.filter((one) => !one.labels.length && !one.ariaLabel).map((one) => one.id)"
    assert page.locator("input, select, textarea").evaluate_all(unlabelled) == []


def test_it_fits_a_phone_and_follows_dark_mode(page):
    page.fill("#text", HARBOUR)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 340, "height": 700})
    assert highlighted(page) and page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    assert page.locator("#controls").bounding_box()["height"] < 700 / 4
    page.click("#more")
    expect(page.locator("#unit")).to_be_visible()
    page.locator("#summary .line").last.click()
    expect(page.locator(".current")).to_be_in_viewport()
    expect(page.locator("#controls")).not_to_be_in_viewport()


def test_it_asks_for_the_token(browser):
    with serving("--token", "sesame") as server, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{server.port}/")
        page.fill("#text", HARBOUR)
        assert not highlighted(page)
        page.fill("#token", "sesame")
        assert highlighted(page)
