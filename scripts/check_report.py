"""Drives the HTML report in Chromium: by keyboard, in light and dark, on a phone, and right to left.

Needs the playwright package and a `chromium` on the PATH.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

SAMPLE = Path(__file__).parent.parent / "samples/harbour.md"
ARABIC = "تغادر العبارة عند الظهر. الرصيف مغلق للصيانة حتى 3 مارس.\n\nالكلاب تسافر مجانا. أحضر معطفا معك."
HOSTILE = "The dam <img src=x onerror=\"document.title='run'\"> held.\n\nRoads </script><script>alert(1)</script> shut."


def open_report(page: Page, gistr: Path, folder: Path, text: str) -> None:
    report = folder / "report.html"
    subprocess.run([gistr, "-n", "3", "-f", "html", "-o", report], input=text.encode(), check=True)
    page.goto(report.as_uri())


def check_keyboard(page: Page) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gistr", type=Path)
    parser.add_argument("--screenshots", type=Path, help="a folder to save them in")
    args = parser.parse_args()
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        problems: list[str] = []
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request", lambda request: None if request.url.endswith("report.html") else problems.append(request.url)
        )

        def look(name: str) -> str:
            if args.screenshots:
                page.screenshot(path=args.screenshots / f"{name}.png")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{name} scrolls sideways"
            return str(page.evaluate("getComputedStyle(document.body).backgroundColor"))

        open_report(page, args.gistr, Path(scratch), SAMPLE.read_text())
        check_keyboard(page)
        light = look("light")
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size({"width": 360, "height": 720})
        assert look("dark-phone") != light

        open_report(page, args.gistr, Path(scratch), ARABIC)
        expect(page.locator("article")).to_have_css("direction", "rtl")
        look("right-to-left")

        open_report(page, args.gistr, Path(scratch), HOSTILE)
        expect(page.locator("article")).to_have_text(HOSTILE)
        expect(page.locator("img")).to_have_count(0)
        assert not problems, problems
    print("the report works")


if __name__ == "__main__":
    main()
