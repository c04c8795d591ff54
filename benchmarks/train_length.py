"""A training step of the models of Liu et al. 2018 against the length of their input, and T-DMCA beside PyTorch.

All are at the cpu preset, on random ids, since neither time nor memory depends on the text. It draws docs/length.svg.
"""

import random
import statistics
import tempfile
from pathlib import Path

import torch
from common import Row, parser, print_table, save
from matplotlib import pyplot
from train_speed import HAS_BF16, THREADS, compare, gistr_steps, seconds, settings_of

ARCHITECTURES = ["seq2seq-att", "t-ed", "t-d", "t-dmca"]
LENGTHS = [500, 2000, 4000, 7500, 11_000]
TARGET_TOKENS = 260
ROUNDS = 3
SPECIAL_IDS = 3


def job_of(architecture: str, length: int) -> Row:
    settings, draw = settings_of(architecture, "cpu"), random.Random(0)
    ids = range(SPECIAL_IDS, settings["subwords"])
    batch = [
        {"source": draw.choices(ids, k=length), "target": draw.choices(ids, k=TARGET_TOKENS)}
        for _ in range(settings["batch"])
    ]
    return {"architecture": architecture, "settings": settings, "batch": batch}


def measure(program: Path, job: Row, weights: Path) -> tuple[float, float]:
    """The seconds of a step, and the process's peak in GB."""
    with gistr_steps(program, job, weights) as step:
        step()
        return statistics.median(seconds(step, 1) for _ in range(ROUNDS)), step.peak_bytes() / 1e9


def draw_plot(results: dict[str, list[tuple[float, float]]], path: Path) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gistr"})
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for at, (panel, label) in enumerate(zip(panels, ["seconds for a step", "peak memory, GB"], strict=True)):
        for architecture, points in results.items():
            panel.plot(LENGTHS, [point[at] for point in points], marker="o", label=architecture)
        panel.set(xlabel="L (tokens)", ylabel=label, xlim=(0, None), ylim=(0, None))
        panel.grid(alpha=0.3)
    panels[0].legend()
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    args = parser(__doc__).parse_args()
    torch.set_num_threads(THREADS)
    program = args.gistr.parent / "examples/step_workload"
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "weights")
        results = {name: [measure(program, job_of(name, at), weights) for at in LENGTHS] for name in ARCHITECTURES}
        save(args.results, "train_length", results)
        draw_plot(results, Path(__file__).parent.parent / "docs/length.svg")
        print_table(
            ["model", *(f"L = {length:,}" for length in LENGTHS)],
            [[f"`{name}`", *(f"{time:.2f} s, {peak:.2f} GB" for time, peak in own)] for name, own in results.items()],
        )
        peer, *others = compare(program, job_of("t-dmca", LENGTHS[-1]), weights, ROUNDS)
    print_table(
        ["model", "PyTorch f32, s", "gistr f32", *(["gistr bf16", "PyTorch bf16"] if HAS_BF16 else [])],
        [[f"`t-dmca`, L = {LENGTHS[-1]:,}", f"{peer:.1f}", *(f"{peer / other:.2f}" for other in others)]],
    )


if __name__ == "__main__":
    main()
