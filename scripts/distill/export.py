"""Writes the student that train.py made as the weights of the crate gistr-embeddings.

    python scripts/distill/export.py DATA WORK crates/embeddings/model

Beside them it writes the vectors of a few texts, which the crate's test compares with its own.
"""

import argparse
import json
from pathlib import Path

import torch
from model import TEACHER, Encoder, linear_inputs, load_teacher
from quantize import LEVELS, rounded_to_four_bits, to_four_bits, to_seven_bits
from safetensors.torch import save
from texts import batches_of, read_texts, tokenize
from transformers import AutoTokenizer

SPECIAL = ["[UNK]", "[CLS]", "[SEP]"]
# The crate's test encodes these, and compares.
REFERENCE_TEXTS = [
    "",
    "may I bring my puppy?",
    "Dogs travel free on the upper deck.",
    "Le CAFÉ isn't naïve — “unbelievably” so… ($3.50)",
    "Run `cargo build --release`,\n\tthen see https://example.org/a_b.",
    "Lorries over 12 tonnes cannot board until the ramp is replaced.",
    "Telecommunications: " + "the quay is being repaved, and " * 12,
]


def is_kept(piece: str) -> bool:
    """Latin letters and common punctuation. The teacher has only single characters of other scripts."""
    is_reserved = piece.startswith("[") and len(piece) > 1
    return not is_reserved and all(ord(c) < 0x250 or 0x2010 <= ord(c) < 0x2200 for c in piece)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "work", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    teacher, state = load_teacher(), torch.load(args.work / "student.pt")
    student = Encoder(rounded_to_four_bits(teacher.words), state["average"], teacher.num_layers)
    inputs = linear_inputs(student, batches_of(tokenize(read_texts(args.data, "valid", 0)[:300]), 0))

    their_ids = AutoTokenizer.from_pretrained(TEACHER).get_vocab()
    pieces = SPECIAL + sorted(filter(is_kept, their_ids), key=their_ids.get)
    codes, scales = to_four_bits(teacher.words[[their_ids[piece] for piece in pieces]])
    tensors = dict(student.weights) | {
        "vocabulary": torch.tensor(list("\n".join(pieces).encode()), dtype=torch.uint8),
        "words.codes": (codes[:, 0::2] + 16 * codes[:, 1::2]).to(torch.uint8),
        "words.scales": scales,
        "words.levels": LEVELS,
    }
    for name, rows in inputs.items():
        parts = to_seven_bits(student.weights[f"{name}.weight"], rows.abs().amax(0))
        tensors |= {f"{name}.{part}": tensor for part, tensor in parts.items()}

    own_ids, reference = {their_ids[piece]: id for id, piece in enumerate(pieces)}, []
    for text, ids in zip(REFERENCE_TEXTS, tokenize(REFERENCE_TEXTS), strict=True):
        vector = student.hidden_states(torch.tensor([ids]))[-1][0].mean(0)
        reference.append([text, [own_ids[id] for id in ids[1:-1]], [round(value, 3) for value in vector.tolist()]])
    files = {
        "encoder.safetensors": save(tensors, {"teacher": TEACHER, "steps": str(state["step"])}),
        "reference.json": json.dumps(reference, separators=(",", ":")).encode() + b"\n",
    }
    for name, content in files.items():
        (partial := args.out / f"{name}.part").write_bytes(content)
        partial.replace(args.out / name)


if __name__ == "__main__":
    main()
