"""Every interface gives what the command gives."""

import json
import pickle

import pytest

import gistr
from support import FILES, HARBOUR, MIXED, MODELS, SAMPLE, call_tools, command, flags, in_javascript, serving, story

pytestmark = pytest.mark.filterwarnings("ignore:lead takes no account")
RERANKER = str(MODELS / "bert-pairs")
TEXTS = [HARBOUR, MIXED, story(1, 40)]
CASES = [
    {"words": 40},
    {"sentences": 2, "method": "lexrank", "order": "rank"},
    {"tokens": 30, "query": "can lorries board?"},
    {"unit": "word", "ratio": "40%", "tokenizer": "cl100k_base", "keep": ["Dogs|diver", "noon|granite"]},
    {"paragraphs": 1, "input_format": "markdown", "title": "Ferry times", "lang": "en"},
    {"chars": 200, "gap": "[…]", "method": "random", "seed": 7},
    {"sentences": 1, "method": "lead", "query": "ignored"},
    {"sentences": 1, "model": RERANKER, "query": "who travels free?"},
]
each_case = pytest.mark.parametrize("options", CASES, ids=lambda options: "-".join(options))


@pytest.fixture(scope="module")
def server_with_models():
    with serving("--model", RERANKER) as server:
        yield server


def by_batch(options):
    rows = "".join(json.dumps({"document": text}) + "\n" for text in TEXTS)
    results = map(json.loads, command("batch", "-", *flags(options), text=rows).splitlines())
    return [{key: value for key, value in result.items() if key not in ("id", "version")} for result in results]


# Not every text answers the query. The warning is compared as part of the result.
@pytest.mark.filterwarnings("ignore:nothing in the text seems to match")
@each_case
def test_on_strings(options, server_with_models):
    expected, summarizer = by_batch(options), gistr.Summarizer(**options)
    assert len(expected) == len(TEXTS) and all(result["spans"] for result in expected)
    interfaces = {
        "function": [gistr.summarize(text, **options).to_json() for text in TEXTS],
        "pickled": [pickle.loads(pickle.dumps(summarizer)).summarize(text).to_json() for text in TEXTS],
        "batch": [summary.to_json() for summary in summarizer.batch(TEXTS)],
        "http": [server_with_models.post("/v1/summarize", {"document": text, **options}).text for text in TEXTS],
    }
    for interface, printed in interfaces.items():
        assert list(map(json.loads, printed)) == expected, interface


@each_case
def test_on_files(options, server_with_models, tmp_path, monkeypatch):
    files = {"harbour.md": HARBOUR.encode(), "mixed.txt": MIXED.encode("utf-16")}
    if "input_format" not in options:
        files["report.pdf"] = (FILES / "report.pdf").read_bytes()
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    expected = json.loads(command(*files, "-f", "json", *flags(options)))
    fields = [(key, one) for key, value in options.items() for one in (value if key == "keep" else [value])]
    call = ("summarize", {"paths": list(files), "format": "json", **options})
    interfaces = {
        "python": json.loads(gistr.summarize(map(type(tmp_path), files), **options).to_json()),
        "http": server_with_models.upload("/v1/summarize", files, fields).json,
        "mcp": call_tools(["--root", tmp_path, "--model", RERANKER], [call])[0].structured_content,
    }
    for interface, result in interfaces.items():
        assert result == expected, interface


@pytest.mark.parametrize("options", [case for case in CASES if case.keys().isdisjoint({"gap", "order"})])
def test_in_the_rag_frameworks(options):
    from langchain_core.documents import Document
    from llama_index.core.schema import NodeWithScore, TextNode

    from gistr.langchain import GistrCompressor
    from gistr.llama_index import GistrPostprocessor

    expected = json.loads(command("batch", "-", *flags(options), text=json.dumps({"documents": TEXTS})))
    documents = GistrCompressor(**options).compress_documents([Document(text) for text in TEXTS], "")
    nodes = GistrPostprocessor(**options).postprocess_nodes([NodeWithScore(node=TextNode(text=text)) for text in TEXTS])
    for texts in [document.page_content for document in documents], [node.text for node in nodes]:
        assert " ".join(texts).split() == expected["text"].split()


@pytest.mark.spark
@each_case
def test_on_spark(options, spark):
    import gistr.spark

    frame = spark.createDataFrame([(text,) for text in TEXTS], "text string")
    rows = gistr.spark.summarize(frame, "text", json_column="json", **options).collect()
    assert [json.loads(row.json) for row in rows] == by_batch(options)


def comparable(result, number=float):
    """Leaves out what JavaScript has in a form of its own: offsets, warnings and the sources' texts."""

    def shared(one):
        own = {"start", "end", "warnings", *(["text"] if "format" in one else [])}
        return {key: value for key, value in one.items() if key not in own}

    return json.loads(json.dumps(result), object_hook=shared, parse_float=lambda digits: number(float(digits)))


def roughly(number):
    """WebAssembly has no fused multiply-add, so a score's last digits differ."""
    return pytest.approx(number, rel=0.02, abs=0.02)


@pytest.mark.javascript
@pytest.mark.parametrize("options", [case for case in CASES if "model" not in case], ids=lambda case: "-".join(case))
def test_in_javascript(options, npm_project):
    results, expected = in_javascript(npm_project, [("summarize", text, options) for text in TEXTS]), by_batch(options)
    assert comparable(results) == comparable(expected, roughly)
    assert [len(result["warnings"]) for result in results] == [len(result.get("warnings", [])) for result in expected]


@pytest.mark.javascript
def test_files_and_the_other_functions_in_javascript(npm_project):
    paths = [
        SAMPLE,
        SAMPLE.with_name("tides.py"),
        FILES / "source/report.html",
        FILES / "report.pdf",
        FILES / "notes.docx",
    ]
    files = [{"path": str(path), "name": str(path)} for path in paths]
    history = [{"role": role, "content": story(at, 9)} for at, role in enumerate(["user", "assistant"] * 3)]
    calls = [
        ("summarize", files, {"words": 90, "each": True}),
        ("split", files),
        ("keywords", files, 5),
        ("fitMessages", history, {"tokens": 300}),
    ]
    expected = [
        json.loads(command(*paths, "-w", 90, "--each", "-f", "json")),
        json.loads(command("split", *paths, "-f", "json"))["spans"],
        json.loads(command("keywords", *paths, "-n", 5, "-f", "json"))["keywords"],
        gistr.fit_messages(history, tokens=300),
    ]
    assert comparable(in_javascript(npm_project, calls)) == comparable(expected, roughly)


def test_split_keywords_and_rouge(server, tmp_path):
    source, other = tmp_path / "a.txt", tmp_path / "b.txt"
    source.write_text(story(2))
    other.write_text(story(3))

    spans = json.loads(command("split", source, "-f", "json", "-u", "word"))["spans"]
    assert server.post("/v1/split", {"document": story(2), "unit": "word"}).json == {"spans": spans}
    assert [unit.text for unit in gistr.split(story(2), unit="word")] == [span["text"] for span in spans]

    phrases = json.loads(command("keywords", source, "-f", "json", "-n", 4))
    assert server.post("/v1/keywords", {"document": story(2), "count": 4}).json == phrases
    assert [{"text": one.text, "score": one.score} for one in gistr.keywords(source, 4)] == phrases["keywords"]

    scores = json.loads(command("rouge", source, other, "-f", "json", "--stem"))
    assert server.post("/v1/rouge", {"candidate": story(2), "references": [story(3)], "stem": True}).json == scores
    assert gistr.rouge(story(2), story(3), stem=True) == gistr.rouge(source, [other], stem=True) == scores


def test_write(tmp_path):
    (source := tmp_path / "mixed.txt").write_bytes(MIXED.encode())
    options = {"model": MODELS / "bart", "words": 8, "beams": 2}
    expected = json.loads(command("write", source, "-f", "json", *flags(options)))
    written = gistr.write(source, quiet=True, **options)
    assert json.loads(written.to_json()) == expected and written.text == expected["text"]
    assert written.extract and all(MIXED[span.start : span.end] == span.text for span in written.extract)
    assert pickle.loads(pickle.dumps(gistr.Writer(quiet=True, **options))).write(source) == written
