"""A training step on two threads, beside the same model in PyTorch f32 in the same run.

A step is the loss, the gradient, clipping and Adam, without dropout. Both start from the same weights, and their first
loss and gradient norm must agree. A figure is the median of rounds in which they take turns.
"""

import json
import random
import statistics
import subprocess
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import torch
from common import Row, parser, print_table, rows
from safetensors.torch import load_file
from torch_twins import END, LINE, Twin

THREADS = 2
ROUNDS = 5
PRESETS = tomllib.loads((Path(__file__).parent.parent / "crates/train/data/presets.toml").read_text())
MINILM = {"subwords": 30522, "positions": 512, "width": 384, "inner": 1536, "layers": 6, "heads": 12, "epsilon": 1e-12}
SMALL = MINILM | {"width": 128, "inner": 512, "layers": 2, "heads": 4}
WORKLOADS: list[tuple[str, str, str, Row]] = [
    ("`nn-se`", "nn-se", "cpu", {}),
    ("`nn-se`, `paper` sizes", "nn-se", "paper", {}),
    ("`nn-we`", "nn-we", "cpu", {}),
    ("`nn-abs`", "nn-abs", "cpu", {}),
    ("`encoder`, MiniLM, 8 x 224", "encoder", "cpu", {"pretrained": MINILM}),
    ("the same, all 6 layers learning", "encoder", "cpu", {"pretrained": MINILM, "trained_layers": 6}),
    ("2 layers of 128, 8 x 224", "encoder", "cpu", {"pretrained": SMALL}),
]


def settings_of(architecture: str, preset: str) -> Row:
    settings: Row = {}
    for name in ["trainer", *PRESETS[architecture].get("with", []), architecture]:
        settings |= PRESETS[name] | PRESETS[name].get(preset, {})
    return settings | {"dropout": 0.0}


def news_batch(news: list[Row], architecture: str, settings: Row) -> list[Row]:
    """The articles of middling length, as a bucketed batch has."""
    counts = Counter(word for row in news for word in row["document"].split())
    ids = {word: at for at, (word, _) in enumerate(counts.most_common(settings["vocabulary"]), END + 1)}
    examples = []
    for row in news:
        sentences = [f"{text} .".split()[: settings["longest_sentence"]] for text in row["document"].split(" . ")]
        del sentences[settings.get("most_sentences", len(sentences)) :]
        while sum(map(len, sentences)) > settings.get("most_words", 10**9):
            sentences.pop()
        words = [word for sentence in sentences for word in sentence]
        tokens = {word: at for at, word in enumerate(dict.fromkeys(words), END + 1)}
        summary = [word for word in row["summaries"][0].split() if architecture != "nn-we" or word in tokens]
        known = settings.get("output_vocabulary", 10**9)
        example = {
            "ids": [ids.get(word, 0) for word in words],
            "lengths": [len(sentence) for sentence in sentences],
            "labels": [float(at % 7 == 0) for at in range(len(sentences))],
            "summary": [*(one if (one := ids.get(word, 0)) < known else 0 for word in summary), END],
            "places": [*(tokens[word] for word in words), LINE, END],
            "targets": [*(tokens.get(word, 0) for word in summary), END],
        }
        examples.append(example)
    examples.sort(key=lambda one: len(one["lengths" if architecture == "nn-se" else "summary"]))
    return examples[len(examples) // 2 :][: settings["batch"]]


def encoder_batch(settings: Row, length: int = 224) -> list[Row]:
    draw = random.Random(0)
    return [
        {
            "ids": [draw.randrange(settings["pretrained"]["subwords"]) for _ in range(length)],
            "words": [[at, at // 32, at, length + at] for at in range(length)],
            "hints": [[draw.random() for _ in range(7)] for _ in range(length)],
            "logits": [-2 * draw.random() for _ in range(2 * length)],
            "targets": [float(draw.random() < 0.2) for _ in range(2 * length)],
        }
        for _ in range(settings["batch"])
    ]


def seconds(step: Callable[[], list[float]], count: int) -> float:
    # The other side's threads spin for a moment after their work.
    time.sleep(0.05)
    started = time.perf_counter()
    for _ in range(count):
        step()
    return (time.perf_counter() - started) / count


def compare(program: Path, architecture: str, settings: Row, batch: list[Row], folder: Path) -> list[float]:
    job, weights = folder / "job.json", folder / "weights.safetensors"
    job.write_text(json.dumps({"architecture": architecture, "settings": settings, "batch": batch}))
    command = [str(program), str(job), str(weights), str(THREADS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def ours() -> list[float]:
            assert child.stdin and child.stdout
            print(file=child.stdin, flush=True)
            return list(json.loads(child.stdout.readline()))

        first = ours()
        twin = Twin(load_file(weights), settings)
        loss_of = getattr(twin, architecture.replace("-", "_"))(batch)
        adam = torch.optim.AdamW(twin.learned, lr=1e-4, weight_decay=settings["decay"], fused=True)

        def theirs() -> list[float]:
            adam.zero_grad()
            loss = loss_of()
            loss.backward()
            norm = torch.nn.utils.clip_grad_norm_(twin.learned, settings["clip"])
            adam.step()
            return [loss.item(), norm.item()]

        torch.testing.assert_close(first, theirs(), rtol=2e-3, atol=0)
        count = max(1, round(0.5 / max(seconds(step, 1) for step in [ours, theirs])))
        rounds = [[seconds(step, count) for step in [ours, theirs]] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    args = parser(__doc__).parse_args()
    torch.set_num_threads(THREADS)
    news, lines = list(rows(args.data / "cnndm/valid.jsonl.gz"))[:640], []
    for label, architecture, preset, overrides in WORKLOADS:
        settings = settings_of(architecture, preset) | overrides
        batch = encoder_batch(settings) if architecture == "encoder" else news_batch(news, architecture, settings)
        with tempfile.TemporaryDirectory() as folder:
            program = args.gistr.parent / "examples/step_workload"
            ours, theirs = compare(program, architecture, settings, batch, Path(folder))
        lines.append([label, f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}", f"{theirs / ours:.2f}"])
    print_table(["model", "gistr, ms", "PyTorch, ms", "times as fast"], lines)


if __name__ == "__main__":
    main()
