"""The time and peak memory of a training step at each `paper` preset, on two threads of the CPU."""

import random
import tempfile
from pathlib import Path

from common import Row, parser, print_table, rows
from train_speed import MINILM, encoder_batch, gistr_steps, news_batch, seconds, settings_of

# The first step includes starting the program, which matters only if it is shorter than this many seconds.
LONG_STEP = 10
SPECIAL_IDS = 4
# The sizes of Komatsuzaki's corpus.
LINES: Row = {"vocabulary": 5740, "longest": 50, "symbols": 7, "language": "en"}
LINE_TOKENS = 28
READERS = ["nn-se", "nn-we", "nn-abs"]
ARTICLE_MODELS = ["seq2seq-att", "t-ed", "t-d", "t-dmca"]
Workload = tuple[str, Row]
PRESETS: list[Workload] = [
    *((name, {}) for name in [*READERS, "encoder", "lstm-lm", "transformer-lm", "cot", "bi-lm"]),
    *(("latent", {"latent": name}) for name in ["tfidf", "vq-vae"]),
    *((name, {}) for name in ARTICLE_MODELS),
]


def job_of(architecture: str, settings: Row, news: list[Row]) -> Row:
    """The readers get real articles. The rest get random ids, since their time does not depend on the text."""
    draw = random.Random(0)
    if architecture in READERS:
        batch = news_batch(news, architecture, settings)
    elif architecture == "encoder":
        settings = settings | {"pretrained": MINILM}
        batch = encoder_batch(settings, 480)
    elif architecture in ARTICLE_MODELS:
        ids, lengths = range(SPECIAL_IDS, settings["subwords"]), {"source": "input_tokens", "target": "longest_target"}
        batch = [
            {part: draw.choices(ids, k=settings[length]) for part, length in lengths.items()}
            for _ in range(settings["batch"])
        ]
    else:
        settings, ids = settings | LINES, range(SPECIAL_IDS, 5740)
        symbols = settings["symbols"] if settings.get("latent") == "tfidf" else 0
        batch = [
            {"ids": draw.choices(ids, k=LINE_TOKENS), "plan": draw.choices(ids, k=symbols)}
            for _ in range(settings["batch"])
        ]
    return {"architecture": architecture, "settings": settings, "batch": batch}


def label_of(architecture: str, overrides: Row) -> str:
    return " ".join([f"`{architecture}`", *(f"{name}={value}" for name, value in overrides.items())])


def main() -> None:
    args = parser(__doc__).parse_args()
    program, news = args.gistr.parent / "examples/step_workload", list(rows(args.data / "cnndm/valid.jsonl.gz"))[:640]

    def line(architecture: str, overrides: Row) -> list[str]:
        settings = settings_of(architecture, "paper", has_dropout=True) | overrides
        # A long example has a pass to itself, so one for each shard is timed and the time is scaled.
        timed = settings["shards"] if architecture in ARTICLE_MODELS[1:] else settings["batch"]
        job = job_of(architecture, settings | {"batch": timed}, news)
        with tempfile.TemporaryDirectory() as folder, gistr_steps(program, job, Path(folder, "weights")) as step:
            first = seconds(step, 1)
            time = (first if first > LONG_STEP else seconds(step, 1)) * settings["batch"] / timed
            weights, memory = Path(folder, "weights").stat().st_size / 4e6, step.peak_bytes() / 1e9
        hours = time / settings["batch"] * 100_000 / 3600
        cells = [f"{weights:.0f}", str(settings["batch"]), f"{time:.1f}", f"{hours:.1f}", f"{memory:.1f}"]
        return [label_of(architecture, overrides), *cells]

    header = ["model", "million weights", "batch", "seconds a step", "hours for 100,000 examples", "GB"]
    print_table(header, (line(*workload) for workload in PRESETS))


if __name__ == "__main__":
    main()
