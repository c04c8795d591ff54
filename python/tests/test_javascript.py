"""The npm package, installed from its tarball into an empty project. test_same_result.py compares its results."""

import functools
import http.server
import json
import re
import shutil
import subprocess
import threading

import pytest

import gistr
from support import HARBOUR, REPOSITORY, in_javascript

pytestmark = pytest.mark.javascript


def run(project, *line):
    done = subprocess.run(line, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_its_own_tests_pass(npm_project):
    shutil.copy(REPOSITORY / "js/test/package.test.js", npm_project)
    run(npm_project, "node", "--test", "package.test.js")


@pytest.mark.parametrize("page", ["docs/javascript.md", "js/README.md"])
def test_the_docs_examples_run_and_have_the_right_types(npm_project, page):
    code = "".join(re.findall(r"^```js\n(.*?)^```$", (REPOSITORY / page).read_text(), re.MULTILINE | re.DOTALL))
    (npm_project / "article.md").write_text(HARBOUR)
    for name in "example.js", "typed.ts":
        (npm_project / name).write_text(code)
    assert "summarize(" in code
    run(npm_project, "node", "example.js")
    tools = REPOSITORY / "node_modules"
    options = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node", "--typeRoots", tools / "@types"]
    run(npm_project, tools / ".bin/tsc", *options, "typed.ts")


def test_its_types_have_every_option_that_needs_no_file_and_no_model():
    types = (REPOSITORY / "js/src/index.d.ts").read_text()
    listed = re.findall(
        r"^  (\w+)\?:", "".join(re.findall(r"interface (?:Read)?Options .*?^}", types, re.S | re.M)), re.M
    )
    names = list(gistr.Options.__annotations__)
    wanted = set(names[: names.index("device")]) - {"model", "scorer", "idf"}
    assert {re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", name) for name in listed} == wanted


def test_it_is_small_and_installs_nothing_else(npm_project):
    (tarball,) = REPOSITORY.glob("target/js/gistr-*.tgz")
    package = json.loads((npm_project / "node_modules/gistr/package.json").read_text())
    assert tarball.stat().st_size < 20e6 and package["version"] == gistr.__version__
    assert not {"dependencies", "scripts"} & package.keys()


@pytest.mark.browser
def test_it_runs_in_a_browser(npm_project, browser):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=npm_project)
    options = {"query": "Do pets pay?", "tokens": 30}
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_page() as page:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        call = "async (given) => (await import('/node_modules/gistr/src/browser.js')).summarize(...given)"
        result = page.evaluate(call, [HARBOUR, options])
        site.shutdown()
    assert [result] == in_javascript(npm_project, [("summarize", HARBOUR, options)]) and result["spans"]
