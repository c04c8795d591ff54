"""gistr's score on each task, beside the peers' recorded ones. gistr is never given the references."""

import itertools
import json
import re
import statistics
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import Row, as_jsonl, parser, print_table, rows, save
from rouge_score_rs import RougeScorer

PEERS: dict[str, dict[str, float]] = json.loads((Path(__file__).parent / "peers.json").read_text())
SCORERS = {stem: RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=stem) for stem in (False, True)}
WORD = re.compile(r"\w+")


def mean_rouge(row: Row, summary: str) -> float:
    texts = [summary, *row["summaries"]]
    is_english = row.get("lang", "en") == "en"
    if not is_english:
        # The scorer keeps only ASCII, so each word is spelled as the hexadecimal of its bytes.
        texts = [WORD.sub(lambda word: word[0].encode().hex(), re.sub(r"[^\w\n]", " ", text.lower())) for text in texts]
    best = SCORERS[is_english].score_multi(texts[1:], texts[0])
    return statistics.fmean(score.fmeasure for score in best.values())


def has_answer(row: Row, summary: str) -> float:
    haystack, *needles = (" ".join(text.lower().split()) for text in [summary, *row["answers"]])
    return float(any(needle in haystack for needle in needles))


def word_f1(row: Row, summary: str) -> float:
    own, *references = (Counter(WORD.findall(text.lower())) for text in [summary, *row["summaries"]])
    return max(2 * (own & other).total() / max(1, (own + other).total()) for other in references)


@dataclass(frozen=True)
class Task:
    name: str
    flags: str
    most_rows: int = 500
    metric: Callable[[Row, str], float] = mean_rouge

    def score(self, gistr: Path, data: Path, split: str, flags: list[str]) -> float:
        given = list(itertools.islice(rows(data / self.name / f"{split}.jsonl.gz"), self.most_rows))
        blind = [{key: row[key] for key in row.keys() - {"summaries", "answers", "lang"}} for row in given]
        command = [str(gistr), "batch", "-", *self.flags.split(), *flags]
        output = subprocess.run(command, input=as_jsonl(blind), stdout=subprocess.PIPE, check=True).stdout
        summaries = [json.loads(line)["text"] for line in output.splitlines()]
        return 100 * statistics.fmean(itertools.starmap(self.metric, zip(given, summaries, strict=True)))


SUMMARIES = [
    Task("cnndm", "-n 3", 1000),
    Task("cnn", "-n 3"),
    Task("scitldr", "-n 1"),
    Task("scisummnet", "-w 150"),
    Task("dialogsum", "-w 30"),
    Task("klexikon", "-w 250", 80),
    Task("multinews", "-w 250"),
    Task("neus", "-w 80"),
    Task("wikigen", "-w 150"),
    Task("viwikisum", "-w 150", 80),
    Task("qmsum", "-w 80"),
    Task("squality", "-w 250"),
]
OTHERS = [
    Task("xquad_en", "-w 60", metric=has_answer),
    Task("xquad_other", "--chars 400", 1100, has_answer),
    Task("nq20", "-w 150", 600, has_answer),
    Task("compression_google", "-u word -r 0.4", metric=word_f1),
    Task("compression_broadcast", "-u word -r 0.75", metric=word_f1),
]
BOUNDARIES = ["ud_ewt", "ud_gum", "ud_pud"]


def boundary_f1(gistr: Path, path: Path) -> float:
    def inner_ends(sentences: list[str]) -> set[int]:
        return set(itertools.accumulate(len("".join(sentence.split())) for sentence in sentences[:-1]))

    agreed = marked = 0
    for row in rows(path):
        command = [str(gistr), "split", "--from", "text", "--lang", row["lang"]]
        output = subprocess.run(command, input=row["text"].encode(), stdout=subprocess.PIPE, check=True).stdout
        ours, theirs = inner_ends(output.decode().splitlines()), inner_ends(row["sentences"])
        agreed, marked = agreed + len(ours & theirs), marked + len(ours) + len(theirs)
    return 200 * agreed / marked


def line(name: str, flags: str, score: float) -> list[str]:
    plain = {peer: value for peer, value in PEERS[name].items() if not peer.startswith("model:")}
    best = max(plain, key=plain.__getitem__)
    return [name, flags, f"{score:.1f}", f"{best} {plain[best]:.1f}", f"{score - plain[best]:+.1f}"]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--model", help="score this model folder, on the summary and answer tasks only")
    args = options.parse_args()
    header = ["task", "budget", "gistr", "best peer", "margin"]
    flags = ["--model", args.model] if args.model else []

    def table(tasks: list[Task]) -> dict[str, float]:
        scores = {task.name: task.score(args.gistr, args.data, "test", flags) for task in tasks}
        print_table(header, (line(task.name, f"`{task.flags}`", scores[task.name]) for task in tasks))
        return scores

    scores = table(SUMMARIES)
    print(f"mean margin {statistics.fmean(score - max(PEERS[name].values()) for name, score in scores.items()):+.2f}\n")
    table(OTHERS[:3] if args.model else OTHERS)
    if args.model:
        return
    f1s = {name: boundary_f1(args.gistr, args.data / name / "test.jsonl.gz") for name in BOUNDARIES}
    print_table(header, (line(name, "", f1) for name, f1 in f1s.items()))

    by_method = {"auto": scores}
    for method in ["lead", "random", "tfidf", "mmr", "pacsum", "lexrank", "textrank", "sumbasic", "kl", "lsa", "luhn"]:
        by_method[method] = {t.name: t.score(args.gistr, args.data, "test", ["-m", method]) for t in SUMMARIES}
    print_table(
        ["method", "cnndm", "mean of the 12"],
        ([m, f"{s['cnndm']:.1f}", f"{statistics.fmean(s.values()):.1f}"] for m, s in by_method.items()),
    )
    save(args.results, "quality", by_method)


if __name__ == "__main__":
    main()
