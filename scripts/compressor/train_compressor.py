"""Trains the BiLSTM that says which words of an English sentence to keep (Filippova et al. 2015).

    python scripts/compressor/train_compressor.py DATA crates/extract/model/compressor.safetensors

DATA has the folders compression_lower and compression_cased. The tokens must be cut as crates/extract/src/compressor
cuts them. The file also has the probabilities for one sentence, which a test there compares with its own.
"""

import argparse
import gzip
import json
import random
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional

WORDS, SUFFIXES, EMBEDDING_DIM, HIDDEN_SIZE, LAYERS = 11_000, 300, 32, 48, 2
EPOCHS, BATCH, LEARNING_RATE, WORD_DROPOUT, MAX_TOKENS = 4, 96, 6e-3, 0.06, 96
TOKEN = re.compile(r"[^\W_]+|\S")
PENN_TREEBANK = {"``": '"', "''": '"', "-lrb-": "(", "-rrb-": ")", "--": "-"}
SAME_MARKS = str.maketrans("“”‘’–—", "\"\"''--")
REFERENCE_SENTENCE = "The quay, which didn't flood in 2031, will reopen on Monday — “probably”, said Zxqving."

Sentence = tuple[list[str], list[float]]


def tokens_of(text: str) -> list[str]:
    return ["0" if token[0].isdigit() else token for token in TOKEN.findall(text.lower().translate(SAME_MARKS))]


def rows_of(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf8") as lines:
        return list(map(json.loads, lines))


def from_mask(row: dict[str, Any]) -> Sentence:
    """These rows have Penn Treebank tokens, with # for each digit."""
    words: list[tuple[str, str]] = []
    for word, flag in zip(row["document"].replace("#", "0").split(), row["keep"], strict=True):
        if word == "n't" and words:
            words[-1] = (words[-1][0] + word, words[-1][1])
        else:
            words.append((PENN_TREEBANK.get(word, word), flag))
    pairs = [(token, float(flag)) for word, flag in words for token in tokens_of(word)]
    return [token for token, _ in pairs], [flag for _, flag in pairs]


def from_summary(row: dict[str, Any]) -> Sentence:
    """The summary's tokens are matched from the right, since a sentence's opening is what is most often dropped."""
    tokens, wanted = tokens_of(row["document"]), tokens_of(row["summaries"][0])
    last = max((at for at, token in enumerate(tokens[:-1]) if token == wanted[-2:][0]), default=len(tokens) - 1)
    wanted, kept = wanted[:-1], [0.0] * len(tokens)
    for at in range(last, -1, -1):
        if wanted and tokens[at] == wanted[-1]:
            kept[at] = 1.0
            wanted.pop()
    return (tokens, kept) if not wanted else ([], [])


class Compressor(nn.Module):
    def __init__(self, vocabulary: list[str]) -> None:
        super().__init__()
        self.ids = {token: id for id, token in enumerate(vocabulary)}
        self.embeddings = nn.Embedding(len(vocabulary), EMBEDDING_DIM)
        nn.init.normal_(self.embeddings.weight, std=0.1)
        self.lstm = nn.LSTM(EMBEDDING_DIM, HIDDEN_SIZE, LAYERS, batch_first=True, bidirectional=True)
        self.output = nn.Linear(2 * HIDDEN_SIZE, 1)

    def encode(self, tokens: list[str]) -> list[tuple[int, int]]:
        """Each token's id, and the id that it would have if it were unknown, which is that of its ending."""
        endings = [self.ids.get(f"-{token[-2:]}", 0) for token in tokens]
        return [(self.ids.get(token, ending), ending) for token, ending in zip(tokens, endings, strict=True)]

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.output(self.lstm(self.embeddings(ids))[0])[..., 0]
        return logits


def batches_of(model: Compressor, sentences: list[Sentence]) -> list[tuple[Tensor, Tensor]]:
    """A batch has sentences of one length, so nothing is padded."""
    by_length = defaultdict(list)
    for tokens, kept in sentences:
        if 0 < len(tokens) <= MAX_TOKENS:
            by_length[len(tokens)].append((model.encode(tokens), kept))
    parts = [same[start : start + BATCH] for same in by_length.values() for start in range(0, len(same), BATCH)]
    return [(torch.tensor([ids for ids, _ in part]), torch.tensor([kept for _, kept in part])) for part in parts]


@torch.no_grad()
def exported(model: Compressor) -> dict[str, Tensor]:
    """An LSTM's weights are `[input and state, gates]`. Its candidate is doubled, since tanh(x) = 2 sigmoid(2x) - 1."""
    scale = model.embeddings.weight.abs().max() / 127
    codes = (model.embeddings.weight / scale).round()
    model.embeddings.weight.copy_(codes * scale)
    tensors = {
        "vocabulary": torch.tensor(list("\n".join(model.ids).encode()), dtype=torch.uint8),
        "embeddings": codes.to(torch.int8),
        "embeddings.scale": scale[None],
        "output": torch.cat([model.output.weight[0], model.output.bias]),
        "reference": model(torch.tensor([model.encode(tokens_of(REFERENCE_SENTENCE))])[..., 0])[0].sigmoid(),
    }
    doubled = torch.tensor([1.0, 1.0, 2.0, 1.0]).repeat_interleave(HIDDEN_SIZE)
    for index, (of_input, of_state, *biases) in enumerate(model.lstm.all_weights):
        tensors[f"lstm.{index}.weight"] = (torch.cat([of_input, of_state], 1).T * doubled).contiguous()
        tensors[f"lstm.{index}.bias"] = (biases[0] + biases[1]) * doubled
    return tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    held_out = list(map(from_summary, rows_of(args.data / "compression_cased/valid.jsonl.gz")))
    train = list(map(from_mask, rows_of(args.data / "compression_lower/train.jsonl.gz")))
    train += map(from_summary, rows_of(args.data / "compression_cased/train.jsonl.gz"))
    counts = Counter(token for tokens, _ in train for token in tokens).most_common()
    endings = Counter(f"-{token[-2:]}" for token, _ in counts[WORDS:] if len(token) > 1).most_common(SUFFIXES)
    model = Compressor(["<unknown>", *(token for token, _ in counts[:WORDS] + endings)])

    batches, valid, draw = batches_of(model, train), batches_of(model, held_out), random.Random(0)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, EPOCHS * len(batches))
    for epoch in range(EPOCHS):
        for ids, kept in draw.sample(batches, len(batches)):
            logits = model(torch.where(torch.rand(kept.shape) < WORD_DROPOUT, ids[..., 1], ids[..., 0]))
            optimizer.zero_grad()
            (functional.binary_cross_entropy_with_logits(logits, kept) * len(ids) / BATCH).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
        with torch.no_grad():
            right = torch.cat([((model(ids[..., 0]) > 0) == kept.bool()).flatten() for ids, kept in valid])
        print(f"epoch {epoch + 1}: {right.float().mean():.1%} of the validation tokens are right", flush=True)
    (unfinished := args.out.with_suffix(".part")).write_bytes(save(exported(model)))
    unfinished.replace(args.out)


if __name__ == "__main__":
    main()
