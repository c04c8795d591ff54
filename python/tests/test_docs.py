"""Runs every example in the README and the docs, a page's in order, among files of the names that they use.

So that it is quick and needs no network, training is at the tiny preset, tiny models stand in the cache under the real
ones' names, and addresses are local.
"""

import contextlib
import functools
import http.server
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import pytest

from support import FILES, GISTR, HARBOUR, MODELS, REPOSITORY, SAMPLE, serving, story, with_mcp

PAGES = [REPOSITORY / "README.md", REPOSITORY / "ARCHITECTURE.md", *sorted(REPOSITORY.glob("docs/*.md"))]
STAND_INS = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "bert-pairs",
    "sentence-transformers/all-MiniLM-L6-v2": "bert-vectors",
    "HuggingFaceTB/SmolLM2-135M": "llama",
    "facebook/bart-large-cnn": "bart",
}
# These build what the tests run on, or are the tests.
BUILDS = re.compile(
    r"^(cargo install [^&\n]*&& |pip install \.\n|scripts/(test|build_js)\.sh\n|npm install .*\n)", re.MULTILINE
)
PRELUDE = """set -euo pipefail
gistr() {
  case "$1 ${2-}" in
    "train salience") command gistr "$@" --steps 4;;
    train* | reproduce*) command gistr "$@" --preset tiny --steps 4;;
    *) command gistr "$@";;
  esac
  # A rater fills in a blind sheet.
  if [[ " $* " == *" --blind "* ]]; then
    python -c "import csv, sys
rows, seen = list(csv.DictReader(open('sheet.csv', encoding='utf-8-sig'))), {}
for name in 'first-rater.csv', 'second-rater.csv':
    with open(name, 'w') as file:
        writer = csv.DictWriter(file, rows[0]); writer.writeheader()
        writer.writerows({**row, 'focus': 3} for row in rows)"
  fi
}
"""


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def row(seed):
    sentences = [story(seed * 20 + at, 1) for at in range(12)]
    return {"id": seed, "document": " ".join(sentences), "summary": "\n".join(sentences[1:3])}


def long_sentences(seed):
    return " ".join(f"{story(seed * 9 + at, 1)[:-1]}, and {story(-seed * 9 - at, 1).lower()}" for at in range(6))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("examples")
    texts = dict.fromkeys(["article.md", "a.md", "samples/harbour.md", "prompt.txt"], HARBOUR)
    texts |= {
        f"{name}/a.md": f"Reply in French.\n\n{HARBOUR}" for name in ["reports", "notes", "pages", "context", "sources"]
    }
    for at, split in enumerate(["train", "valid", "test"]):
        rows = "".join(json.dumps(row(at * 100 + seed)) + "\n" for seed in range(30))
        lines = "".join(f"{story(at * 100 + seed, 1).lower()[:-1]} .\n" for seed in range(60))
        texts |= {f"{split}.jsonl": rows, f"DATA/{split}.jsonl": rows, f"DATA/{split}.txt": lines, "OTHER.txt": lines}
    texts["news.jsonl"] = "".join(
        json.dumps({"id": seed, "document": long_sentences(seed)}) + "\n" for seed in range(300)
    )
    texts |= dict.fromkeys(["samples/tides.py", "project/tides.py"], (REPOSITORY / "samples/tides.py").read_text())
    texts["build.log"] = "".join(f"tests/api/test_{n}.py PASSED\n" for n in range(300)) + "FATAL: out of memory\n"
    texts["news.csv"] = f"id,text\n1,{story(0)}\n"
    for seed in range(20):
        texts[f"articles/Point_{seed}/article.md"] = f"{story(seed, 2)}\n\n## History\n\n{story(seed + 50)}"
        texts[f"articles/Point_{seed}/citations/log.txt"] = story(seed, 9)
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    copies = {
        "paper.pdf": "paper.pdf",
        "manual.pdf": "report.pdf",
        "b.docx": "notes.docx",
        "report.docx": "report.docx",
    }
    for name, fixture in copies.items():
        shutil.copy(FILES / fixture, root / name)
    for name, fixture in STAND_INS.items():
        cached = root / "cache" / f"models--{name.replace('/', '--')}"
        shutil.copytree(MODELS / fixture, cached / "snapshots" / ("0" * 40))
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text("0" * 40)
    import pandas

    pandas.DataFrame({"post": [HARBOUR]}).to_parquet(root / "export.parquet")
    return root


class Site(http.server.SimpleHTTPRequestHandler):
    """Serves files, and answers every chat completion with one sentence."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "The harbour reopens."}}]}).encode())


@contextlib.contextmanager
def web_site():
    handler = functools.partial(Site, directory=SAMPLE.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


class Reader:
    """Does what a page says, in one folder."""

    def __init__(self, folder, stack):
        self.folder, self.stack, site = folder, stack, stack.enter_context(web_site())
        self.addresses = {"https://example.org/post": f"{site}/{SAMPLE.name}", "http://localhost:11434": site}
        path = os.pathsep.join([str(Path(GISTR).parent), str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {**os.environ, "PATH": path, "HF_HUB_CACHE": str(folder / "cache"), "HF_HOME": str(folder / "home")}
        self.env |= {"MASTER": "local-cluster[2,1,1024]", "SPARK_LOCAL_IP": "127.0.0.1", "no_proxy": "127.0.0.1"}

    def run(self, *line):
        done = subprocess.run(line, cwd=self.folder, env=self.env, input="", capture_output=True, text=True)
        assert done.returncode == 0, f"{line[-1].removeprefix(PRELUDE)}\n{done.stderr[-3000:]}"
        return done.stdout

    def sh(self, code):
        if code.startswith("gistr serve"):
            arguments = shlex.split(code.replace("--port 8080", ""))[2:]
            server = self.stack.enter_context(serving(*arguments, cwd=self.folder, env=self.env))
            self.addresses["127.0.0.1:8080"] = f"127.0.0.1:{server.port}"
            return ""
        for written, local in self.addresses.items():
            code = code.replace(written, local)
        return self.run("bash", "-c", PRELUDE + BUILDS.sub("", code))

    def console(self, code):
        for example in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
            line, _, expected = example.partition("\n")
            assert self.sh(line) == expected

    def json(self, code):
        decoder, values, rest = json.JSONDecoder(), [], code.strip()
        while rest:
            value, end = decoder.raw_decode(rest)
            values, rest = [*values, value], rest[end:].strip()
        if "mcpServers" in values[0]:
            server = values[0]["mcpServers"]["gistr"]
            tools = with_mcp(server["args"], lambda session: session.list_tools(), cwd=self.folder)
            assert server["command"] == "gistr" and tools.tools
        elif "id" in values[0]:
            (self.folder / "rows.jsonl").write_text(code)
            assert len(self.sh("gistr batch rows.jsonl").splitlines()) == len(values)
        else:
            real = json.loads(self.sh(f"gistr {'summarize' if 'spans' in values[0] else 'write -w 9'} a.md -f json"))
            assert values[0].keys() == real.keys() - {"warnings"}

    def toml(self, code):
        assert (
            REPOSITORY / tomllib.loads(code)["gistr"]["path"].removeprefix("path/to/gistr/") / "Cargo.toml"
        ).exists()

    def rust(self, code):
        """Cargo runs these as doctests."""

    def js(self, code):
        """test_javascript.py runs these."""

    def text(self, code):
        """Output, or a synopsis."""


def case(page):
    return pytest.param(page, id=page.name, marks=[pytest.mark.spark] if page.stem == "spark" else [])


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page)])
def test_a_pages_examples_run(page, files, tmp_path):
    shutil.copytree(files, folder := tmp_path / "home")
    if not any(re.search(r"--out my-model", code) for _, code in blocks(page)):
        shutil.copytree(MODELS / "trained-v1" / ("nn-we" if page.stem == "measuring" else "nn-se"), folder / "my-model")
    for wheel in REPOSITORY.glob("target/python/wheels/gistr-*.whl") if page.stem == "spark" else []:
        shutil.copy(wheel, folder)
    (folder / "job.py").write_text("\n".join(code for language, code in blocks(page) if language == "python"))
    with contextlib.ExitStack() as stack:
        reader = Reader(folder, stack)
        for language, code in blocks(page):
            if language != "python":
                # Each example that names an output starts without one.
                for name in re.findall(r"--out (\S+)", code):
                    shutil.rmtree(folder / name, ignore_errors=True)
                getattr(reader, language)(code)
        if page.stem == "spark":
            assert (folder / "summaries/_SUCCESS").exists()
        else:
            reader.run(sys.executable, "job.py")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], path
