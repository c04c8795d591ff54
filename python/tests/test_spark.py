import json
import os
import signal

import pytest

import gistr
from support import FILES, command, story

pytestmark = pytest.mark.spark
ROWS = [(n, None if n % 50 == 7 else story(n), "the quarry" if n % 3 else None) for n in range(200)]


def summarized(frame, *arguments, **keywords):
    import gistr.spark

    return gistr.spark.summarize(frame, *arguments, **keywords)


def check_against_batch(frame):
    rows = summarized(frame, "text", query_column="question", json_column="json", words=25).collect()
    lines = "".join(json.dumps({"id": id, "document": text, "query": query}) + "\n" for id, text, query in ROWS)
    expected = list(map(json.loads, command("batch", "-", "-w", 25, text=lines, check=False).splitlines()))
    assert [tuple(row[:3]) for row in rows] == ROWS and sum("error" in result for result in expected) == 4
    for row, result in zip(rows, expected, strict=True):
        if "error" in result:
            assert (row.summary, row.json) == (None, None) and "no text" in row.error
        else:
            assert (row.summary, row.error) == (result["text"], None)
            assert {"id": row.id, "version": 1, **json.loads(row.json)} == result


def frame_of(spark):
    return spark.createDataFrame(spark.sparkContext.parallelize(ROWS, 4), "id long, text string, question string")


def test_the_output_is_batchs(spark):
    check_against_batch(frame_of(spark))


def test_a_scorer_reaches_the_executors(spark):
    frame = spark.createDataFrame([("It rained. The old dam held firm.",)], "text string")
    [row] = summarized(frame, "text", scorer=lambda units, query: list(map(len, units)), sentences=1).collect()
    assert row.summary == "The old dam held firm."


def test_the_output_is_batchs_when_an_executor_is_killed_on_the_way(spark, tmp_path):
    marker = tmp_path / "killed"

    def kill_once(batches):
        for batch in batches:
            if 90 in batch.column("id").to_pylist() and not marker.exists():
                process = os.getpid()
                while b"CoarseGrainedExecutorBackend" not in marker.joinpath(f"/proc/{process}/cmdline").read_bytes():
                    process = int(marker.joinpath(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()[1])
                marker.write_text(str(process))
                os.kill(process, signal.SIGKILL)
                os._exit(1)
            yield batch

    frame = frame_of(spark)
    check_against_batch(frame.mapInArrow(kill_once, frame.schema))
    assert not os.path.exists(f"/proc/{marker.read_text()}")


def test_a_column_may_hold_files_or_several_documents(spark):
    pdf = (FILES / "report.pdf").read_bytes()
    rows = [(pdf, [("Roads shut.", 7), ("The dam held.", 8)], {"a": 1}), (pdf[:99], [], None), (b"caf\xe9", None, {})]
    frame = spark.createDataFrame(
        rows, "`the.file` binary, documents array<struct<text:string,id:long>>, other map<string,int>"
    )
    files = summarized(frame, "the.file", sentences=1).collect()
    assert [row.summary for row in files] == [gistr.summarize(pdf, sentences=1).text, None, "café"]
    assert "not a readable pdf" in files[1].error and [row.other for row in files] == [{"a": 1}, None, {}]
    several = summarized(frame, "documents", cite=True).collect()
    assert [row.summary for row in several] == ["Roads shut. [7]\nThe dam held. [8]", "", None]
    broken = summarized(frame.selectExpr("cast(`the.file` as string) as text"), "text").collect()[2]
    assert broken.summary is None and "UTF-8" in broken.error


def test_mistakes_show_on_the_driver(spark):
    frame = frame_of(spark)
    for column, keywords, part in [
        ("txt", {}, "the columns are id, text"),
        ("id", {}, "bigint"),
        ("text", {"summary_column": "Question"}, "summary_column"),
        ("text", {"words": 0}, "at least 1"),
        ("text", {"model": "there/later", "wrods": 1}, "nearest"),
    ]:
        with pytest.raises(gistr.UsageError, match=part):
            summarized(frame, column, **keywords)
