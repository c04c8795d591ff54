"""A user's own scorer, token count and compiled patterns, typed warnings, and awaiting."""

import asyncio
import gc
import json
import pickle
import re
import threading
import weakref

import numpy
import pytest

import gistr
from support import HARBOUR, MODELS

TEXT = "The quay is shut. The ferry leaves at noon. Le café coûte $40 à midi. Dogs do not travel free."


class Quota(Exception):
    pass


def digits(units, query):
    return [sum(map(str.isdigit, unit)) for unit in units]


def failing(error):
    def function(*_):
        raise error

    return function


def test_a_scorer_drives_the_selection_on_the_callers_thread():
    calls = []

    def scorer(units, query):
        calls.append((units, query, threading.current_thread()))
        return numpy.array(digits(units, query), dtype="float32")

    summary = gistr.summarize(TEXT, scorer=scorer, query="price?", sentences=1)
    assert (summary.text, summary.method, summary.spans[0].score) == ("Le café coûte $40 à midi.", "custom", 2)
    assert calls == [([unit.text for unit in gistr.split(TEXT)], "price?", threading.current_thread())]


def test_a_call_may_swap_a_scorer_and_a_method():
    by_method = gistr.Summarizer(method="lead", sentences=1)
    by_scorer = pickle.loads(pickle.dumps(gistr.Summarizer(scorer=digits, sentences=1)))
    assert by_method.summarize(TEXT, scorer=digits) == by_scorer.summarize(TEXT)
    assert by_scorer.summarize(TEXT, method="lead") == by_method.summarize(TEXT)
    with pytest.raises(gistr.UsageError, match="a scorer takes the place of `method`"):
        gistr.Summarizer(method="lead", scorer=digits)


def test_a_function_counts_the_tokens():
    summarizer = gistr.Summarizer(tokenizer=lambda text: len(text) // 3, tokens=40)
    summary = summarizer.summarize(HARBOUR)
    assert 20 < summary.output.tokens == len(summary.text) // 3 <= 40
    assert summarizer.count_tokens("abcdef") == 2
    assert summarizer.summarize("abcdef", tokenizer="o200k_base").input.tokens == 1


@pytest.mark.parametrize("name", ["scorer", "tokenizer"])
@pytest.mark.parametrize("threads", [None, 2])
def test_an_exception_comes_back_as_itself(name, threads):
    error = Quota("over")
    summarizer = gistr.Summarizer(tokens=9, threads=threads, **{name: failing(error)})
    calls = [
        lambda: summarizer.summarize(TEXT),
        lambda: summarizer.batch([TEXT, TEXT]),
        lambda: asyncio.run(summarizer.summarize_async(TEXT)),
        lambda: gistr.write(TEXT, model=MODELS / "bart", tokens=9, **{name: failing(error)}),
        lambda: gistr.evaluate([{"document": TEXT, "summary": "a"}], threads=threads, **{name: failing(error)}),
    ]
    for call in calls:
        with pytest.raises(Quota) as raised:
            call()
        assert raised.value is error and str(error) == "over" and raised.traceback[-1].name == "function"
    assert summarizer.batch([TEXT], return_exceptions=True) == [error]
    with pytest.raises(KeyboardInterrupt):
        summarizer.batch([TEXT], return_exceptions=True, **{name: failing(KeyboardInterrupt())})


async def awaited(units, query):
    return []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scorer": lambda units, query: [1]}, "the scorer returned 1 scores for 4 units"),
        ({"scorer": lambda units, query: [0, float("nan"), 0, 0]}, "NaN at index 1"),
        ({"scorer": lambda units, query: None}, "returned None"),
        ({"scorer": lambda units, query: units}, "a number for each unit"),
        ({"scorer": lambda units, query: frozenset(range(4))}, "returned a frozenset"),
        ({"scorer": awaited}, "coroutine"),
        ({"scorer": "lead"}, "give a function"),
        ({"tokenizer": str.split}, r"returned a list; .* len\("),
        ({"tokenizer": lambda text: -1}, "returned -1"),
        ({"keep": re.compile(b"a")}, "bytes"),
    ],
)
def test_a_wrong_result_is_a_clear_error(options, message):
    with pytest.raises(gistr.UsageError, match=message):
        gistr.summarize(TEXT, **options)


def test_a_summarizer_whose_scorer_refers_to_it_is_collected():
    class Owner:
        def score(self, units, query):
            return digits(units, query)

    owner = Owner()
    owner.summarizer = gistr.Summarizer(scorer=owner.score)
    reference = weakref.ref(owner)
    del owner
    gc.collect()
    assert reference() is None


def test_keep_takes_compiled_patterns_with_their_flags_and_lookaround():
    def kept(keep, sentences=1):
        return gistr.summarize(TEXT, method="lead", keep=keep, sentences=sentences).text

    assert kept(re.compile("DOGS", re.IGNORECASE)) == "Dogs do not travel free."
    assert kept(re.compile(r"(?<=midi\. )D")) == "Dogs do not travel free."
    assert kept(["noon", re.compile(r"(?<=\$)\d+")], 2) == "The ferry leaves at noon.\nLe café coûte $40 à midi."


def test_the_framework_adapters_take_functions_and_patterns():
    from langchain_core.documents import Document
    from llama_index.core.schema import NodeWithScore, TextNode

    from gistr.langchain import GistrCompressor
    from gistr.llama_index import GistrPostprocessor

    options = {"scorer": digits, "tokenizer": len, "tokens": 45, "keep": re.compile("QUAY", re.IGNORECASE)}
    [document] = GistrCompressor(**options).compress_documents([Document(TEXT)], "why")
    [node] = GistrPostprocessor(**options).postprocess_nodes([NodeWithScore(node=TextNode(text=TEXT))])
    assert document.page_content == node.text == "The quay is shut.\nLe café coûte $40 à midi."


def test_warnings_and_errors_name_options_by_keyword_and_leave_the_users_text_alone():
    with pytest.warns(gistr.GistrWarning) as caught:
        summary = gistr.summarize(TEXT, keep="a --words b")
    message = "`keep` 'a --words b' matches nothing"
    assert summary.warnings == [message] and caught[0].message.kind == "unmatched_keep"
    assert summary.typed_warnings == [gistr.TypedWarning(kind="unmatched_keep", message=message, options=("keep",))]
    assert json.loads(summary.to_json())["warnings"] == ["--keep 'a --words b' matches nothing"]
    with pytest.raises(gistr.TooLongError, match="raise it with `max_size`") as raised:
        gistr.summarize(TEXT.encode(), max_size=4)
    assert pickle.loads(pickle.dumps(raised.value)).options == ("max_size",)


def test_the_event_loop_goes_on_while_a_summary_is_awaited():
    async def main():
        released = threading.Event()

        def scorer(units, query):
            assert released.wait(30)
            return digits(units, query)

        task = asyncio.create_task(gistr.Summarizer(sentences=1).summarize_async(TEXT, scorer=scorer))
        await asyncio.sleep(0.01)
        released.set()
        return await task

    assert asyncio.run(main()) == gistr.summarize(TEXT, scorer=digits, sentences=1)


def test_a_cancelled_task_stops_its_work():
    started, cancelled, calls = threading.Event(), threading.Event(), []

    def count(text):
        calls.append(text)
        started.set()
        assert cancelled.wait(30)
        return len(text)

    async def main():
        task = asyncio.create_task(gistr.Summarizer(tokenizer=count, tokens=30).summarize_async(TEXT))
        await asyncio.to_thread(started.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        cancelled.set()

    # It returns only when the executor's threads are done.
    asyncio.run(main())
    assert len(calls) == 1
