"""News articles a second through Python, HTTP and Spark, beside `gistr batch` in the same run.

Needs wrk, Java, and the gistr package. The load tool and Spark's driver share the cores with the work.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyspark
from common import Row, as_jsonl, parser, print_table, rows
from pyspark.sql import SparkSession, functions

import gistr
import gistr.spark

CORES = 2
LOAD_SECONDS = 60
SPARK_COPIES = 20


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def resident_megabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def under_load(program: Path, bodies: Path) -> tuple[Row, list[float]]:
    """What wrk counted, and the server's memory each ten seconds."""
    with subprocess.Popen([program, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        address = server.stderr.readline().split()[-1]
        script = Path(__file__).with_name("post_lines.lua")
        line: list[str | Path] = ["wrk", "-t1", "-c16", f"-d{LOAD_SECONDS}", "--latency", "-s", script]
        try:
            with subprocess.Popen([*line, f"{address}/v1/summarize", "--", bodies], stdout=subprocess.PIPE) as load:
                memory = []
                for _ in range(LOAD_SECONDS // 10):
                    time.sleep(10)
                    memory.append(resident_megabytes(server.pid))
                return json.loads(load.communicate()[0].splitlines()[-1]), memory
        finally:
            server.terminate()


def spark_rate(corpus: Path, folder: Path) -> float:
    """From Parquet to Parquet, on a cluster that has started and warmed up."""
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_HOME=pyspark.__path__[0], SPARK_SCALA_VERSION="2.13")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_WORKER_DIR=str(folder / "workers"))
    spark = SparkSession.builder.master(f"local-cluster[{CORES},1,2048]").getOrCreate()
    once, many, out = (str(folder / name) for name in ("once", "many", "out"))
    articles = spark.read.json(str(corpus)).select("document").repartition(CORES)
    articles.write.parquet(once)
    for _ in range(SPARK_COPIES):
        spark.read.parquet(once).write.mode("append").parquet(many)

    def job(source: str) -> None:
        done = gistr.spark.summarize(spark.read.parquet(source), "document", sentences=3)
        done.drop("document").write.mode("overwrite").parquet(out)

    job(once)
    taken = seconds(lambda: job(many))
    count = int(spark.read.parquet(out).where(functions.col("error").isNull()).count())
    spark.stop()
    return count / taken


def main() -> None:
    args = parser(__doc__).parse_args()
    texts = [row["document"] for row in rows(args.data / "cnn/train.jsonl.gz")]
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "news.jsonl")
        corpus.write_bytes(as_jsonl({"document": text, "sentences": 3} for text in texts))
        batch = [args.gistr, "batch", corpus, "-n", "3", "--threads", str(CORES)]
        works: dict[str, Callable[[], object]] = {
            "`gistr batch`": lambda: subprocess.run(batch, stdout=subprocess.DEVNULL, check=True),
            "Python, `Summarizer.batch`": lambda: gistr.Summarizer(sentences=3, threads=CORES).batch(texts),
            "Python, `gistr.summarize` in a loop": lambda: [gistr.summarize(text, sentences=3) for text in texts],
        }
        rounds = [{name: len(texts) / seconds(work) for name, work in works.items()} for _ in range(3)]
        rates = {name: statistics.median(own[name] for own in rounds) for name in works}
        load, memory = under_load(args.gistr, corpus)
        rates["`gistr serve`"] = load["requests"] / load["seconds"]
        rates["Spark"] = spark_rate(corpus, Path(folder))
    print_table(
        ["interface", "articles/s", "share of `batch`", "minutes for a million"],
        (
            [name, f"{rate:,.0f}", f"{rate / rates['`gistr batch`']:.2f}", f"{1e6 / rate / 60:.1f}"]
            for name, rate in rates.items()
        ),
    )
    print_table(
        ["requests", "errors", "median ms", "99th percentile", "server's MB, each ten seconds"],
        [
            [
                *(f"{load[key]:,}" for key in ("requests", "errors")),
                *(f"{load[key]:.1f}" for key in ("median", "p99")),
                ", ".join(f"{size:.0f}" for size in memory),
            ]
        ],
    )


if __name__ == "__main__":
    main()
