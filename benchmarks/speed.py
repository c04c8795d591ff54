"""Articles a second, raw text in and three sentences out, beside sumy and lede in the same run.

gistr is timed as a whole process, reading and writing JSON. The peers are timed inside this one, after
their imports and a warm-up. Each figure is the median of rounds in which all take turns.
"""

import importlib
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lede
from common import as_jsonl, download_punkt, parser, print_table, rows, save
from sumy.nlp.stemmers import Stemmer
from sumy.nlp.tokenizers import Tokenizer
from sumy.parsers.plaintext import PlaintextParser
from sumy.utils import get_stop_words

ROUNDS = 5
SUMY = {
    "random": "random.RandomSummarizer",
    "luhn": "luhn.LuhnSummarizer",
    "edmundson": "edmundson.EdmundsonSummarizer",
    "lsa": "lsa.LsaSummarizer",
    "lexrank": "lex_rank.LexRankSummarizer",
    "textrank": "text_rank.TextRankSummarizer",
    "reduction": "reduction.ReductionSummarizer",
    "sumbasic": "sum_basic.SumBasicSummarizer",
    "kl": "kl.KLSummarizer",
}


def sumy_method(name: str) -> Callable[[str], object]:
    module, cls = SUMY[name].split(".")
    summarizer = getattr(importlib.import_module(f"sumy.summarizers.{module}"), cls)(Stemmer("english"))
    if name == "edmundson":
        cues = (Path(__file__).parent.parent / "crates/extract/data/cues.txt").read_text().splitlines()
        summarizer.bonus_words, summarizer.stigma_words = (line.split() for line in cues)
        summarizer.null_words = get_stop_words("english")
    else:
        summarizer.stop_words = get_stop_words("english")
    tokenizer = Tokenizer("english")
    return lambda text: summarizer(PlaintextParser.from_string(text, tokenizer).document, 3)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*command: str | Path) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def peer_rate(summarize: Callable[[str], object], texts: list[str]) -> float:
    summarize(texts[0])
    return len(texts) / seconds(lambda: list(map(summarize, texts)))


def main() -> None:
    args = parser(__doc__).parse_args()
    download_punkt()
    texts = [row["document"] for row in rows(args.data / "cnn/train.jsonl.gz")]
    peers = {f"sumy {name}": (sumy_method(name), 200 if name == "random" else 30) for name in SUMY}
    peers["lede"] = (lede.summarize, 400)

    samples: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        corpus, article = Path(folder, "news.jsonl"), Path(folder, "article.txt")
        corpus.write_bytes(as_jsonl({"document": text} for text in texts))
        article.write_text(sorted(texts, key=len)[len(texts) // 2])
        runs = {name: (name, "1") for name in ["auto", "lead", "tfidf", "mmr", "pacsum", *SUMY]}
        runs["auto, 2 threads"] = ("auto", "2")
        for round_ in range(ROUNDS):
            for label, (method, threads) in runs.items():
                batch = partial(run, args.gistr, "batch", corpus, "-n", "3", "-m", method, "--threads", threads)
                samples[label].append(len(texts) / seconds(batch))
            # A peer is too slow for all the articles, so it gets an even spread of them.
            for label, (summarize, count) in peers.items():
                samples[label].append(peer_rate(summarize, texts[round_ :: len(texts) // count]))
        starts = {
            flags: statistics.median(seconds(partial(run, args.gistr, article, *flags.split())) for _ in range(100))
            for flags in ["-w 100", "-t 100"]
        }

    rates = {label: statistics.median(values) for label, values in samples.items()}
    save(args.results, "speed", rates)
    pairs = [("auto", "lede"), ("auto", "sumy lexrank"), ("auto, 2 threads", "auto")]
    pairs += [(name, f"sumy {name}") for name in SUMY]
    print_table(
        ["gistr", "articles/s", "compared with", "articles/s", "ratio"],
        ([a, f"{rates[a]:,.0f}", b, f"{rates[b]:,.0f}", f"{rates[a] / rates[b]:,.1f}"] for a, b in pairs),
    )
    print_table(["one article", "ms"], ([f"`gistr FILE {k}`", f"{1000 * v:.1f}"] for k, v in starts.items()))


if __name__ == "__main__":
    main()
