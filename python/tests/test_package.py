import dataclasses
import gzip
import inspect
import io
import json
import pickle
import random
from pathlib import Path

import numpy
import pandas
import pytest

import gistr
from gistr import _native
from support import FILES, HARBOUR, HOSTILE, MIXED, MODELS, SAMPLE, story


@pytest.mark.parametrize("unit", ["word", "sentence", "paragraph"])
def test_offsets_index_the_python_string(unit):
    draw = random.Random(0)
    pieces = [
        "Dogs ",
        "café ",
        "🐊",
        "鳄鱼。",
        ". ",
        "\r\n",
        "\n\n",
        "e\u0301 ",
        "\x00",
        "\x1c",
        "\u2028",
        "\ufeff",
        "- ",
    ]
    for texts in [[MIXED], *(["".join(draw.choices(pieces, k=40)) for _ in range(2)] for _ in range(50))]:
        summary = gistr.summarize(texts, unit=unit, ratio=0.5, order="rank", quiet=True)
        assert [source.text for source in summary.sources] == texts
        units = gistr.split(texts, unit=unit)
        assert units and all(texts[one.source][one.start : one.end] == one.text for one in summary.spans + units)


def test_a_str_is_text_and_a_path_is_a_file_or_a_folder(tmp_path):
    assert gistr.summarize(str(SAMPLE)).text == str(SAMPLE)
    assert gistr.summarize(SAMPLE).sources[0].format == "markdown"
    for name in ["b.txt", "a.txt", ".hidden"]:
        (tmp_path / name).write_text(f"This is {name} here.")
    assert [Path(source.name).name for source in gistr.summarize(tmp_path).sources] == ["a.txt", "b.txt"]


def test_bytes_and_open_files_are_one_document_each():
    pdf = gistr.summarize((FILES / "report.pdf").read_bytes(), sentences=1)
    (span,), (source,) = pdf.spans, pdf.sources
    assert (source.format, span.page, source.text[span.start : span.end]) == ("pdf", span.page or 1, span.text)
    expected = gistr.summarize(story(0), words=30).text
    for given in [io.StringIO(story(0)), io.BytesIO(story(0).encode("utf-16")), gzip.compress(story(0).encode())]:
        assert gistr.summarize(given, words=30).text == expected


def test_ids_and_titles_come_back():
    summary = gistr.summarize([{"text": "The dam held.", "id": numpy.int64(7), "title": "Dam"}, "Roads shut."])
    assert [(source.id, source.title) for source in summary.sources] == [(7, "Dam"), (None, None)]


def test_empty_input_gives_empty_results():
    assert [gistr.summarize(empty).text for empty in ["", [], " \n"]] == [""] * 3
    assert gistr.Summarizer().batch([]) == gistr.split("") == gistr.keywords("") == []


@pytest.mark.parametrize(
    ("call", "error", "part"),
    [
        (lambda: gistr.summarize("a", wrods=3), gistr.UsageError, "nearest is words"),
        (lambda: gistr.summarize("a", words=0), gistr.UsageError, "`words` is 0"),
        (lambda: gistr.summarize("a", words="3"), TypeError, "words: "),
        (lambda: gistr.summarize("a", ratio=float("nan")), ValueError, "ratio: "),
        (lambda: gistr.summarize("a", keep="("), gistr.UsageError, "keep"),
        (lambda: gistr.summarize(None), gistr.UsageError, "NoneType"),
        (lambda: gistr.summarize({"document": "a"}), gistr.UsageError, "batch"),
        (lambda: gistr.Summarizer().batch("one text"), gistr.UsageError, "summarize"),
        (lambda: gistr.Summarizer().summarize("a", method="embed"), gistr.UsageError, "not loaded"),
        (lambda: gistr.Summarizer().summarize("a", precision="int8"), gistr.UsageError, "cannot change"),
        (lambda: gistr.Summarizer().batch(pandas.DataFrame({"text": ["a"]})), gistr.UsageError, "a column"),
        (lambda: gistr.summarize(pandas.DataFrame({"text": ["a"]})), gistr.UsageError, "DataFrame"),
        (lambda: gistr.split("a", words=3), gistr.UsageError, "no option words"),
        (lambda: gistr.keywords("a", 0), gistr.UsageError, "at least 1"),
        (lambda: gistr.rouge("a", []), gistr.UsageError, "no reference"),
        (lambda: gistr.summarize("ab\ud800"), gistr.InputError, "surrogate at index 2"),
        (lambda: gistr.summarize(Path("absent.txt")), gistr.InputError, "absent.txt"),
        (lambda: gistr.summarize(FILES / "locked.pdf"), gistr.InputError, "password"),
        (lambda: gistr.summarize(HARBOUR, words=3, keep="Lorries"), gistr.BudgetError, "raise the budget"),
        (lambda: gistr.summarize(HARBOUR, max_size="1K"), gistr.TooLongError, "`max_size`"),
        (lambda: gistr.summarize(story(0, 10_100), method="lexrank"), gistr.TooLongError, "lexrank"),
        (lambda: gistr.Summarizer(model=SAMPLE.parent), gistr.ModelError, "config"),
    ],
)
def test_an_error_has_its_class_and_names_its_cause(call, error, part):
    with pytest.raises(error, match=part) as raised:
        call()
    assert isinstance(raised.value, gistr.Error)
    assert type(pickle.loads(pickle.dumps(raised.value))) is type(raised.value)


def test_a_warning_points_at_the_caller_unless_it_is_quiet():
    with pytest.warns(gistr.GistrWarning, match="no account of `query`") as caught:
        gistr.summarize(HARBOUR, method="lead", query="dogs")
    assert caught[0].filename == __file__
    empty = gistr.summarize("Lighthouse", chars=3, quiet=True)
    assert empty.text == "" and empty.warnings


def test_a_calls_options_change_only_that_call():
    summarizer = gistr.Summarizer(sentences=numpy.int64(1), model=MODELS / "bert-vectors")
    first = summarizer.summarize(HARBOUR)
    assert summarizer.summarize(HARBOUR, sentences=3).output.sentences == 3
    assert summarizer.summarize(HARBOUR) == first and first.method == "embed"
    assert summarizer.summarize(HARBOUR, method="lead").method == "lead"


def test_a_batch_keeps_its_order_and_a_rows_fields_win():
    rows = [{"document": HARBOUR, "query": "fuel pontoon"}, HARBOUR, {"id": 1}, 5, Path("absent"), ["A dog.", "A cat."]]
    summarizer = gistr.Summarizer(sentences=1, query="dogs")
    results = summarizer.batch(iter(rows), return_exceptions=True)
    assert [result.text for result in results[:2]] == ["The fuel pontoon was not damaged.", "Dogs still travel free."]
    assert list(map(type, results[2:])) == [gistr.InputError, gistr.UsageError, gistr.InputError, gistr.Summary]
    with pytest.raises(gistr.InputError, match="item 2: the row has no document"):
        summarizer.batch(rows)
    many = [f"Number {n} is here." for n in range(2500)]
    assert [summary.text for summary in summarizer.batch(many)] == many


def test_a_row_has_the_commands_names_and_an_empty_cell_is_absent():
    frame = pandas.DataFrame({"Article": [HARBOUR, HARBOUR, None], "question": ["dogs", None, None], "id": [7, 8, 9]})
    asked, plain, empty = gistr.Summarizer(sentences=1).batch(frame.to_dict("records"), return_exceptions=True)
    assert (asked.id, asked.text, plain.text) == (
        7,
        "Dogs still travel free.",
        gistr.summarize(HARBOUR, sentences=1).text,
    )
    assert "no text" in str(empty)


def test_a_folders_unreadable_file_is_skipped_with_a_warning(tmp_path):
    with pytest.warns(gistr.GistrWarning, match="no file that can be read"):
        assert gistr.split(tmp_path) == []
    (tmp_path / "a.txt").write_text("The dam held.")
    (tmp_path / "scan.pdf").write_bytes((FILES / "scan.pdf").read_bytes())
    with pytest.warns(gistr.GistrWarning, match="skipped .*scan.pdf"):
        assert gistr.summarize(tmp_path).text == "The dam held."


def test_references_reach_the_oracle():
    reference = "Dogs still travel free."
    summarizer = gistr.Summarizer(method="oracle", sentences=1)
    assert summarizer.summarize(HARBOUR, references=reference).text == reference
    assert summarizer.batch([{"document": HARBOUR, "summary": reference}])[0].text == reference


def test_a_summary_is_a_plain_value():
    summary = gistr.summarize(MIXED, tokens=12)
    assert pickle.loads(pickle.dumps(summary)) == summary and str(summary) == summary.text
    assert json.loads(json.dumps(dataclasses.asdict(summary)))["output"]["tokens"] == summary.output.tokens <= 12
    assert b"gistr._" not in pickle.dumps([summary, gistr.Summarizer()])


def test_a_notebook_shows_what_was_kept_and_runs_none_of_it():
    view = gistr.summarize([{"text": HOSTILE, "title": "<b>t"}, story(0, 3000)], sentences=3, keep="dam")._repr_html_()
    assert view.count("<mark") == 3 and "&lt;img" in view and "more characters" in view and len(view) < 10_000
    assert "<img" not in view and "<script" not in view and "<b>t" not in view


def test_the_typed_options_are_the_librarys_and_all_that_is_public_is_documented():
    assert gistr.Options.__annotations__.keys() - {"quiet", "scorer"} == set(_native.option_names())
    for public in (getattr(gistr, name) for name in gistr.__all__ if name != "__version__"):
        methods = [own for name, own in vars(public).items() if inspect.isfunction(own) and name[0] != "_"]
        assert all(each.__doc__ for each in [public, *methods]), public


def test_a_span_pickled_before_it_had_a_relevance_still_loads():
    span = gistr.Span.__new__(gistr.Span)
    span.__setstate__([0, 4, 9, "ferry", 1.5, 2, True, 3, None])
    assert span == gistr.Span(source=0, start=4, end=9, text="ferry", score=1.5, rank=2, cut=True, page=3)
