"""A training step at the `paper` presets on an NVIDIA GPU: its time and memory, and its speed beside PyTorch in bf16.

`--gistr` must be a build with the `cuda` feature. Beside PyTorch there is no dropout, both sides start from the same
weights, and their first loss and gradient norm must agree. A figure is the median of rounds in which they take turns.
"""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from common import Row, parser, print_table, rows, save
from train_presets import PRESETS, READERS, Workload, job_of, label_of
from train_speed import Step, gistr_steps, seconds, settings_of, torch_steps

ROUNDS = 3
Measure = Callable[[Path, Row, Path], list[str]]
# PyTorch holds all logits at once, so the long inputs come in a smaller batch.
COMPARED: list[Workload] = [
    *((name, {}) for name in ["transformer-lm", "lstm-lm", "encoder", *READERS]),
    *((name, {"batch": 4}) for name in ["t-d", "t-dmca"]),
]


def median_seconds(steps: list[Step]) -> list[float]:
    for step in steps:
        step()
    count = max(1, round(0.2 / max(seconds(step, 1) for step in steps)))
    measured = [[seconds(step, count) for step in steps] for _ in range(ROUNDS if count > 1 else 1)]
    return [statistics.median(times) for times in zip(*measured, strict=True)]


def cost(program: Path, job: Row, weights: Path) -> list[str]:
    free_before = torch.cuda.mem_get_info()[0]
    with gistr_steps(program, job, weights) as step:
        [time] = median_seconds([step])
        memory = free_before - torch.cuda.mem_get_info()[0]
    return [f"{weights.stat().st_size / 4e6:.0f}", f"{1000 * time:.1f}", f"{memory / 1e9:.1f}"]


def beside_pytorch(program: Path, job: Row, weights: Path) -> list[str]:
    with gistr_steps(program, job, weights) as ours:
        first, theirs = ours(), torch_steps(job, weights, bf16=True)
        torch.testing.assert_close(first, theirs(), rtol=3e-2, atol=0)
        own, peer = median_seconds([ours, theirs])
    return [f"{1000 * peer:.1f}", f"{1000 * own:.1f}", f"{peer / own:.2f}"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", help="the architectures to run")
    args = arguments.parse_args()
    program, news = args.gistr.parent / "examples/step_workload", list(rows(args.data / "cnndm/valid.jsonl.gz"))[:640]
    tables = [
        ([*PRESETS, ("t-dmca", {"experts": 128})], cost, ["million weights", "ms", "GB"]),
        (COMPARED, beside_pytorch, ["PyTorch, ms", "gistr, ms", "ratio"]),
    ]
    results: Row = {"gpu": torch.cuda.get_device_name()}

    def line(measure: Measure, architecture: str, overrides: Row) -> list[str]:
        settings = settings_of(architecture, "paper", has_dropout=measure is cost) | overrides
        label, job = label_of(architecture, overrides), job_of(architecture, settings, news) | {"device": "cuda"}
        with tempfile.TemporaryDirectory() as folder:
            cells = measure(program, job, Path(folder, "weights"))
        results[f"{measure.__name__}, {label}"] = cells
        return [label, *cells]

    for workloads, measure, header in tables:
        wanted = (workload for workload in workloads if not args.only or workload[0] in args.only)
        print_table(["model", *header], (line(measure, *workload) for workload in wanted))
    save(args.results, "train_gpu", results)


if __name__ == "__main__":
    main()
