"""gistr's score on each task, beside the scores that peers.py measured. gistr is never given the references."""

import functools
import json
import statistics
import subprocess
from pathlib import Path

from common import as_jsonl, parser, print_table, rows, save
from tasks import ANSWERS, BOUNDARIES, COMPRESSIONS, SUMMARIES, Task, boundary_f1, peer_scores, without_references

PEERS = peer_scores()


def gistr_score(task: Task, gistr: Path, data: Path, split: str, flags: list[str]) -> float:
    given = task.rows(data, split)
    # gistr has to detect the language.
    inputs = ({key: value for key, value in without_references(row).items() if key != "lang"} for row in given)
    command = [str(gistr), "batch", "-", *task.flags.split(), *flags]
    output = subprocess.run(command, input=as_jsonl(inputs), stdout=subprocess.PIPE, check=True).stdout
    return task.score(given, (json.loads(line)["text"] for line in output.splitlines()))


def gistr_split(gistr: Path, text: str, language: str) -> list[str]:
    command = [str(gistr), "split", "--from", "text", "--lang", language]
    return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout.decode().splitlines()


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
        scores = {task.name: gistr_score(task, args.gistr, args.data, "test", flags) for task in tasks}
        print_table(header, (line(task.name, f"`{task.flags}`", scores[task.name]) for task in tasks))
        return scores

    scores = table(SUMMARIES)
    print(f"mean margin {statistics.fmean(score - max(PEERS[name].values()) for name, score in scores.items()):+.2f}\n")
    table(ANSWERS if args.model else ANSWERS + COMPRESSIONS)
    if args.model:
        return
    split = functools.partial(gistr_split, args.gistr)
    f1s = {name: boundary_f1(rows(args.data / name / "test.jsonl.gz"), split) for name in BOUNDARIES}
    print_table(header, (line(name, "", f1) for name, f1 in f1s.items()))

    by_method = {"auto": scores}
    for method in ["lead", "random", "tfidf", "mmr", "pacsum", "lexrank", "textrank", "sumbasic", "kl", "lsa", "luhn"]:
        by_method[method] = {t.name: gistr_score(t, args.gistr, args.data, "test", ["-m", method]) for t in SUMMARIES}
    print_table(
        ["method", "cnndm", "mean of the 12"],
        ([m, f"{s['cnndm']:.1f}", f"{statistics.fmean(s.values()):.1f}"] for m, s in by_method.items()),
    )
    save(args.results, "quality", by_method)


if __name__ == "__main__":
    main()
