"""What the pretrained models are worth: answers kept by `rerank`, and facts kept by compression."""

import functools
import json
import re
import statistics
import string
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from common import Row, as_jsonl, parser, print_table, spread
from quality import PEERS, gistr_score
from tasks import COMPRESSIONS, ENGLISH_ANSWERS, sources

READER = "distilbert/distilbert-base-cased-distilled-squad"
COMPRESSORS = ["auto", "classifier", "tfidf", "lead"]
RATIOS = ("0.5", "0.3334")
LONGEST_ANSWER = 30


def choosing(gistr: Path, data: Path, split: str) -> Iterator[list[str]]:
    """The last cell is empty where peers.json has no score."""
    comparisons = [(task, "rerank", "model: MiniLM reranker") for task in ENGLISH_ANSWERS]
    comparisons += [(task, "lm", "model: distilgpt2 loss") for task in COMPRESSIONS]
    comparisons += [(task, "classifier", "model: LLMLingua-2 mBERT") for task in COMPRESSIONS]
    for task, method, peer in comparisons:
        if (data / task.name / f"{split}.jsonl.gz").exists():
            runs = (["-m", method, "--precision", precision] for precision in ["f32", "int8"])
            scores = (f"{gistr_score(task, gistr, data, split, flags):.1f}" for flags in runs)
            recorded = PEERS[task.name].get(peer)
            yield [task.name, f"`{method}`", *scores, "" if recorded is None else f"{recorded:.1f}"]


class Reader:
    """Answers a question with a span of a text, which it reads in overlapping windows."""

    def __init__(self) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(READER)
        self.model = transformers.AutoModelForQuestionAnswering.from_pretrained(READER).eval()

    def answer(self, question: str, text: str) -> str:
        framing = {"truncation": "only_second", "max_length": 512, "stride": 64, "return_overflowing_tokens": True}
        found = [(-1e9, "")]
        for window in self.tokenizer(question, text, **framing).encodings:
            with torch.inference_mode():
                logits = self.model(torch.tensor([window.ids]))
            outside = torch.tensor([0.0 if part == 1 else -1e9 for part in window.sequence_ids])
            pairs = (logits.start_logits[0] + outside)[:, None] + (logits.end_logits[0] + outside)[None, :]
            pairs = pairs.masked_fill(torch.ones_like(pairs).triu().tril(LONGEST_ANSWER - 1) == 0, -1e9)
            start, end = divmod(int(pairs.argmax()), len(window.ids))
            found.append((float(pairs.max()), text[window.offsets[start][0] : window.offsets[end][1]]))
        return max(found)[1]

    def f1(self, row: Row, text: str) -> float:
        """SQuAD's, against the best of the row's answers."""

        def words(answer: str) -> Counter[str]:
            bare = answer.lower().translate(str.maketrans("", "", string.punctuation))
            return Counter(re.sub(r"\b(a|an|the)\b", " ", bare).split())

        own = words(self.answer(row["query"], text))
        return max(200 * (own & other).total() / max(1, (own + other).total()) for other in map(words, row["answers"]))


def compress(gistr: Path, given: list[Row], has_query: bool, flags: list[str]) -> list[str]:
    keys = [as_jsonl([{"documents": sources(row), **({"query": row["query"]} if has_query else {})}]) for row in given]
    # Many questions are about the same text.
    distinct = list(dict.fromkeys(keys))
    command = [str(gistr), "batch", "-", "-u", "word", *flags]
    output = subprocess.run(command, input=b"".join(distinct), stdout=subprocess.PIPE, check=True).stdout
    texts = dict(zip(distinct, (json.loads(line)["text"] for line in output.splitlines()), strict=True))
    return [texts[key] for key in keys]


def facts(gistr: Path, given: list[Row], methods: list[str], precision: str) -> None:
    reader = Reader()
    # A method that takes no account of the question gives the reader the same text twice.
    f1 = functools.cache(lambda at, text: reader.f1(given[at], text))

    def mean_f1(texts: list[str]) -> str:
        return f"{statistics.fmean(f1(at, text) for at, text in enumerate(texts)):.1f}"

    seconds: dict[str, float] = {}

    def line(method: str) -> list[str]:
        flags, started = ["-m", method, "--precision", precision, "-r"], time.perf_counter()
        plain = [compress(gistr, given, False, [*flags, ratio]) for ratio in RATIOS]
        seconds[method] = time.perf_counter() - started
        uses_query = method not in ("classifier", "random", "lead")
        asked = [compress(gistr, given, True, [*flags, ratio]) for ratio in RATIOS] if uses_query else plain
        return [method, *map(mean_f1, plain + asked), f"{seconds[method] / seconds[methods[0]]:.1f}"]

    print(f"{len(given)} rows; all of the text: {mean_f1([' '.join(sources(row)) for row in given])}\n")
    header = ["method", "a half", "a third", "a half, with the question", "a third, with it", "relative time"]
    print_table(header, map(line, methods))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--only", choices=["choose", "facts"])
    options.add_argument("--split", default="test")
    options.add_argument("--fact-rows", type=int, default=327, help="the most rows, for facts")
    options.add_argument("--precision", default="int8", help="for facts")
    options.add_argument("--methods", nargs="+", default=COMPRESSORS, help="for facts")
    args = options.parse_args()
    transformers.logging.disable_progress_bar()
    if args.only in (None, "choose"):
        header = ["task", "method", "f32", "int8", "the same model in PyTorch"]
        print_table(header, choosing(args.gistr, args.data, args.split))
    if args.only in (None, "facts"):
        given = spread(args.data / f"xquad_en/{args.split}.jsonl.gz", args.fact_rows)
        facts(args.gistr, given, args.methods, args.precision)


if __name__ == "__main__":
    main()
