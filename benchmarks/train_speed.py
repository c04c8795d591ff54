"""A training step on two threads, beside the same model in PyTorch in the same run.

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
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from common import Row, parser, print_table, rows
from safetensors.torch import load_file
from torch_reference import END, LINE, ReferenceModel

Step = Callable[[], list[float]]

HAS_BF16 = torch.cpu._is_avx512_bf16_supported()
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
    ("the same, all 6 layers trained", "encoder", "cpu", {"pretrained": MINILM, "trained_layers": 6}),
    ("2 layers of 128, 8 x 224", "encoder", "cpu", {"pretrained": SMALL}),
]


def settings_of(architecture: str, preset: str, *, has_dropout: bool = False) -> Row:
    settings: Row = {}
    for name in ["trainer", *PRESETS[architecture].get("with", []), architecture]:
        settings |= PRESETS[name] | PRESETS[name].get(preset, {})
    return settings if has_dropout else settings | {"dropout": 0.0}


def news_batch(news: list[Row], architecture: str, settings: Row) -> list[Row]:
    """Articles of about the median length, as a batch bucketed by length would have."""
    counts = Counter(word for row in news for word in row["document"].split())
    ids = {word: at for at, (word, _) in enumerate(counts.most_common(settings["vocabulary"]), END + 1)}
    examples: list[Row] = []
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


def seconds(step: Step, count: int) -> float:
    # The other side's threads spin for a moment after their work.
    time.sleep(0.05)
    started = time.perf_counter()
    for _ in range(count):
        step()
    return (time.perf_counter() - started) / count


class Workload:
    """A running gistr process. Each call takes one training step, and returns the loss and the gradient norm."""

    def __init__(self, child: subprocess.Popen[str]) -> None:
        self.child = child

    def __call__(self) -> list[float]:
        assert self.child.stdin and self.child.stdout
        print(file=self.child.stdin, flush=True)
        return list(json.loads(self.child.stdout.readline()))

    def peak_bytes(self) -> int:
        """The peak resident memory of the process. Works only on Linux."""
        return 1024 * int(Path(f"/proc/{self.child.pid}/status").read_text().split("VmHWM:")[1].split()[0])


@contextmanager
def gistr_steps(program: Path, job: Row, weights: Path) -> Iterator[Workload]:
    """Starts gistr on a job. By the end of its first step, it has written its initial weights to `weights`."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(json.dumps(job), file=file, flush=True)
        command = [str(program), file.name, str(weights), str(THREADS)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
            yield Workload(child)


def torch_steps(job: Row, weights: Path, bf16: bool) -> Step:
    settings, device = job["settings"], job.get("device", "cpu")
    reference = ReferenceModel(load_file(weights, device), settings)
    with torch.device(device):
        loss_of = getattr(reference, job["architecture"].replace("-", "_"))(job["batch"])
    adam = torch.optim.AdamW(reference.parameters, lr=1e-4, weight_decay=settings["decay"], fused=True)

    def step() -> list[float]:
        adam.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            loss = loss_of()
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(reference.parameters, settings["clip"])
        adam.step()
        return [loss.item(), norm.item()]

    return step


def compare(program: Path, job: Row, weights: Path, rounds: int = ROUNDS) -> list[float]:
    """The seconds of a step in PyTorch f32, gistr f32 and, if the CPU has bf16, gistr bf16 and PyTorch bf16."""
    f32_job, bf16_job = (job | {"settings": job["settings"] | {"bf16": bf16}} for bf16 in [False, True])
    with gistr_steps(program, f32_job, weights) as ours, gistr_steps(program, bf16_job, weights) as ours_bf16:
        first, first_bf16 = ours(), ours_bf16()
        steps: list[Step] = [torch_steps(job, weights, bf16=False), ours]
        expected = steps[0]()
        torch.testing.assert_close(first, expected, rtol=2e-3, atol=0)
        torch.testing.assert_close(first_bf16, expected, rtol=1e-2, atol=0)
        if HAS_BF16:
            steps += [ours_bf16, torch_steps(job, weights, bf16=True)]
        count = max(1, round(0.5 / max(seconds(step, 1) for step in steps)))
        measured = [[seconds(step, count) for step in steps] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*measured, strict=True)]


def main() -> None:
    args = parser(__doc__).parse_args()
    torch.set_num_threads(THREADS)
    news, lines = list(rows(args.data / "cnndm/valid.jsonl.gz"))[:640], []
    for label, architecture, preset, overrides in WORKLOADS:
        settings = settings_of(architecture, preset) | overrides
        batch = encoder_batch(settings) if architecture == "encoder" else news_batch(news, architecture, settings)
        job = {"architecture": architecture, "settings": settings, "batch": batch}
        with tempfile.TemporaryDirectory() as folder:
            peer, *others = compare(args.gistr.parent / "examples/step_workload", job, Path(folder, "weights"))
        lines.append([label, f"{1000 * peer:.0f}", *(f"{peer / other:.2f}" for other in others)])
    print_table(["model", "PyTorch f32, ms", "gistr f32", *(["gistr bf16", "PyTorch bf16"] if HAS_BF16 else [])], lines)


if __name__ == "__main__":
    main()
