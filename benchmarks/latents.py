"""Komatsuzaki's Table 2 and CoT after three epochs, with a second seed for the closest latents, and ablations.

The models are narrow, so that all of it takes about 135 CPU minutes. Run it again to resume.
"""

import json
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor

from common import Row, parser, print_table

STEPS = "--steps 15000"
SIZE = "--set width=32 --set inner=128 --set heads=2 --set shards=1 --set checks=4"
LATENT = "latent --set prior=false --latent"
# Each model's arguments, and the earlier model that scores its words. The slowest starts first.
MODELS: dict[str, tuple[str, str | None]] = {
    "cot": ("cot", None),
    "transformer-lm": ("transformer-lm", None),
    "bi-lm": ("bi-lm", None),
    "lead": (f"{LATENT} lead", None),
    "vq-vae": (f"{LATENT} vq-vae", None),
    "lm": (f"{LATENT} lm", "transformer-lm"),
    "bi-lm-latent": (f"{LATENT} bi-lm", "bi-lm"),
    "tfidf": (f"{LATENT} tfidf", None),
    "rl": (f"{LATENT} rl", None),
    "early-bi-lm": ("bi-lm --steps 200", None),
    "vq-vae-7-bits": (f"{LATENT} vq-vae --set bits=7", None),
    "early-bi-lm-latent": (f"{LATENT} bi-lm", "early-bi-lm"),
    "vq-vae-seed-1": (f"{LATENT} vq-vae --seed 1", None),
    "lead-seed-1": (f"{LATENT} lead --seed 1", None),
    "lm-seed-1": (f"{LATENT} lm --seed 1", "transformer-lm"),
    "bi-lm-latent-seed-1": (f"{LATENT} bi-lm --seed 1", "bi-lm"),
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--jobs", type=int, default=2, help="how many models train at once")
    args = arguments.parse_args()
    data, out = args.data / "news_sentences", args.results / "latents"
    results: dict[str, Future[Row]] = {}

    def gistr(*words: object) -> bytes:
        return subprocess.run([args.gistr, *map(str, words), "--threads=1"], stdout=subprocess.PIPE, check=True).stdout

    def train(name: str, words: str, scorer: str | None) -> Row:
        files = ["--data", data / "train.txt.gz", "--valid", data / "valid.txt.gz", "--out", out / name, "--resume"]
        if scorer:
            results[scorer].result()
            files += ["--scorer", out / scorer]
        gistr("train", *words.split(), *SIZE.split(), *([] if "--steps" in words else STEPS.split()), *files)
        scores: Row = json.loads(gistr("perplexity", data / "test.txt.gz", "--model", out / name, "-f", "json"))
        (out / f"{name}.json").write_text(json.dumps(scores))
        return scores

    with ThreadPoolExecutor(args.jobs) as pool:
        for name, (words, scorer) in MODELS.items():
            results[name] = pool.submit(train, name, words, scorer)
        lines = (
            [name, *(f"{one.result()[key]:.3f}" for key in ("log_ppl", "margin"))] for name, one in results.items()
        )
        print_table(["model", "log-perplexity", "95% margin"], lines)


if __name__ == "__main__":
    main()
