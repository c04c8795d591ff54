"""Pretrained models on two threads, beside PyTorch and ONNX Runtime in the same run, and their peak memory.

Each engine goes from text to results with its model already loaded, and none has to pad. A figure is the median of
rounds in which all take turns. gistr's results in f32 are checked against PyTorch's.
"""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from common import parser, print_table, rows
from huggingface_hub import hf_hub_download
from scale import measure

THREADS = 2
ROUNDS = 5
GPT2, MINILM = "distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2"
T5, BART = "google-t5/t5-small", "facebook/bart-large-cnn"
Engine = Callable[[], list[float]]


@dataclass(frozen=True)
class Workload:
    label: str
    model: str
    count: int
    length: int
    beams: int = 1
    tokens: int = 0

    def texts(self, news: list[str]) -> list[str]:
        """`count` texts of exactly `length` tokens, special ones included."""
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.model)
        room = self.length - tokenizer.num_special_tokens_to_add()
        cuts = (tokenizer.decode(tokenizer.encode(text, add_special_tokens=False)[:room]) for text in news)
        return [text for text in cuts if len(tokenizer.encode(text)) == self.length][: self.count]


WORKLOADS = [
    Workload("distilgpt2 loss, 1,024 tokens", GPT2, 1, 1024),
    Workload("MiniLM, 32 texts of 128", MINILM, 32, 128),
    Workload("t5-small, 256 in, 64 out, greedy", T5, 1, 256, 1, 64),
    Workload("bart-large-cnn, 256 in, 64 out, 4 beams", BART, 1, 256, 4, 64),
]


@contextmanager
def gistr(program: Path, work: Workload, texts: list[str], precision: str) -> Iterator[Engine]:
    job = json.dumps({"texts": texts, "beams": work.beams, "tokens": work.tokens})
    command = [str(program), work.model, precision, str(THREADS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def run() -> list[float]:
            assert child.stdin and child.stdout
            print(job, file=child.stdin, flush=True)
            return list(json.loads(child.stdout.readline()))

        yield run


def first_elements(states: Any) -> list[float]:
    means = states.mean(1)
    return list(means[:, 0] / np.linalg.norm(means, axis=1))


def pytorch(work: Workload, texts: list[str], dtype: Any) -> Engine:
    tokenizer = transformers.AutoTokenizer.from_pretrained(work.model)
    kinds = {GPT2: transformers.AutoModelForCausalLM, MINILM: transformers.AutoModel}
    model = kinds.get(work.model, transformers.AutoModelForSeq2SeqLM).from_pretrained(work.model, dtype=dtype).eval()
    own = (getattr(model.config, "task_specific_params", None) or {}).get("summarization", {})
    settings = {key: own[key] for key in ["no_repeat_ngram_size", "length_penalty", "early_stopping"] if key in own}

    def run() -> list[float]:
        ids = tokenizer(texts, return_tensors="pt").input_ids
        with torch.inference_mode():
            if work.model == GPT2:
                logits = model(
                    torch.cat([torch.tensor([[tokenizer.bos_token_id]]), ids[:, :-1]], 1), use_cache=False
                ).logits
                return list(torch.nn.functional.cross_entropy(logits[0].float(), ids[0], reduction="none").tolist())
            if work.model == MINILM:
                return [x for batch in ids.split(8) for x in first_elements(model(batch)[0].float().numpy())]
            lengths = {"min_new_tokens": work.tokens, "max_new_tokens": work.tokens}
            written = model.generate(ids, num_beams=work.beams, do_sample=False, **lengths, **settings)[0, 1:]
            return [token for token in written.tolist() if token != tokenizer.eos_token_id]

    return run


def onnx(texts: list[str], file: str) -> Engine:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), options)

    def run() -> list[float]:
        batches = (dict(tokenizer(texts[at : at + 8], return_tensors="np")) for at in range(0, len(texts), 8))
        return [x for batch in batches for x in first_elements(session.run(None, batch)[0])]

    return run


def timed(engine: Engine) -> float:
    # The last engine's threads spin for a while after its work.
    time.sleep(0.2)
    start = time.perf_counter()
    engine()
    return time.perf_counter() - start


def compare(program: Path, work: Workload, texts: list[str]) -> list[str]:
    with ExitStack() as stack:
        engines = {name: stack.enter_context(gistr(program, work, texts, name)) for name in ["f32", "int8"]}
        engines |= {
            "torch f32": pytorch(work, texts, torch.float32),
            "torch bf16": pytorch(work, texts, torch.bfloat16),
        }
        if work.model == MINILM:
            engines |= {"onnx f32": onnx(texts, "model.onnx"), "onnx int8": onnx(texts, "model_quantized.onnx")}
        np.testing.assert_allclose(engines["f32"](), engines["torch f32"](), atol=2e-3)
        first = {name: timed(engine) for name, engine in engines.items()}
        # Without the instructions for it, bf16 is many times slower, and one run shows that.
        close = [name for name in engines if first[name] < 3 * first["torch f32"]]
        rounds = [{name: timed(engines[name]) for name in close} for _ in range(ROUNDS)]
    seconds = first | {name: statistics.median(one[name] for one in rounds) for name in close}
    base = seconds["torch f32"]
    columns = ["torch bf16", "onnx f32", "onnx int8", "f32", "int8"]
    return [work.label, f"{base:.2f}", *(f"{base / seconds[name]:.2f}" if name in seconds else "" for name in columns)]


def memory(program: Path, news: list[str]) -> Iterator[list[str]]:
    runs = [(GPT2, []), (MINILM, []), ("distilbert/distilbert-base-uncased", []), (T5, ["write"]), (BART, ["write"])]
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        print(" ".join(" ".join(news).split()[:5000]), file=file, flush=True)
        for model, command in runs:
            weights = Path(hf_hub_download(model, "model.safetensors")).stat().st_size / 1e6
            flags = [*command, file.name, "--model", model, "--threads", str(THREADS), "--quiet"]
            results = [measure(program, *flags, "--precision", precision) for precision in ["f32", "int8"]]
            if not all(worked for _, _, worked in results):
                raise SystemExit(f"gistr failed with {model}")
            yield [model, f"{weights:,.0f}", *(f"{peak:,.0f} ({seconds:.1f} s)" for seconds, peak, _ in results)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--only", default="", help="only the workloads whose names have this")
    args = options.parse_args()
    torch.set_num_threads(THREADS)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    news = sorted((row["document"] for row in rows(args.data / "cnn/valid.jsonl.gz")), key=len, reverse=True)[:100]
    program = args.gistr.parent / "examples/workload"
    header = ["workload", "PyTorch f32, seconds", "PyTorch bf16"]
    header += [f"{engine} {precision}" for engine in ["ONNX Runtime", "gistr"] for precision in ["f32", "int8"]]
    print_table(header, (compare(program, work, work.texts(news)) for work in WORKLOADS if args.only in work.label))
    if not args.only:
        print_table(["5,000 words", "weights, MB", "peak MB in f32", "in int8"], memory(args.gistr, news))


if __name__ == "__main__":
    main()
