"""A BERT encoder small enough to read, whose layers may have any number of heads and feed-forward units."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
HIDDEN_SIZE = 384
HEAD_DIM = 32
MAX_TOKENS = 64
LAYER_NORM_EPS = 1e-12

Weights = dict[str, Tensor]


@dataclass
class Encoder:
    """`words` is the embedding table, and `weights` has all else under the names that the model's file uses."""

    words: Tensor
    weights: Weights
    num_layers: int

    def linear(self, name: str, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, name: str, inputs: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(inputs, (HIDDEN_SIZE,), weight, bias, LAYER_NORM_EPS)

    def embed(self, ids: Tensor) -> Tensor:
        return self.norm("embedding_norm", self.words[ids] + self.weights["positions"][: ids.shape[1]])

    def attend(self, layer: int, hidden: Tensor) -> Tensor:
        """The heads' outputs, before their projection. A batch has texts of one length, so there is no mask."""
        batch, length, _ = hidden.shape
        qkv = self.linear(f"layers.{layer}.qkv", hidden).view(batch, length, 3, -1, HEAD_DIM).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(*qkv).transpose(1, 2).flatten(2)

    def expand(self, layer: int, hidden: Tensor) -> Tensor:
        """The feed-forward units' activations."""
        return functional.gelu(self.linear(f"layers.{layer}.ffn_in", hidden))

    def hidden_states(self, ids: Tensor) -> list[Tensor]:
        """The output of each layer."""
        hidden, outputs = self.embed(ids), []
        for layer in range(self.num_layers):
            for part, inner in (("attention", self.attend), ("ffn", self.expand)):
                name = f"layers.{layer}.{part}"
                hidden = self.norm(f"{name}_norm", hidden + self.linear(f"{name}_out", inner(layer, hidden)))
            outputs.append(hidden)
        return outputs


class Packed:
    """Texts of any lengths, with their tokens one after another. They are padded only for attention."""

    def __init__(self, texts: list[list[int]]) -> None:
        self.ids, self.lengths = torch.tensor([id for text in texts for id in text]), [len(text) for text in texts]
        self.mask = torch.arange(max(self.lengths)) < torch.tensor(self.lengths)[:, None]
        self.text_of, self.positions = self.mask.nonzero().T
        self.slots = self.mask.flatten().nonzero()[:, 0]

    def attend(self, qkv: Tensor) -> Tensor:
        padded = qkv.new_zeros(self.mask.numel(), qkv.shape[1]).index_copy_(0, self.slots, qkv)
        heads = padded.view(*self.mask.shape, 3, -1, HEAD_DIM).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*heads, attn_mask=self.mask[:, None, None])
        return attended.transpose(1, 2).reshape(len(padded), -1).index_select(0, self.slots)

    def hidden_states(self, encoder: Encoder) -> list[Tensor]:
        """The output of each layer, with a row for each token."""
        hidden = encoder.norm("embedding_norm", encoder.words[self.ids] + encoder.weights["positions"][self.positions])
        outputs = []
        for layer in range(encoder.num_layers):
            name = f"layers.{layer}"
            attended = encoder.linear(f"{name}.attention_out", self.attend(encoder.linear(f"{name}.qkv", hidden)))
            hidden = encoder.norm(f"{name}.attention_norm", hidden + attended)
            expanded = encoder.linear(f"{name}.ffn_out", encoder.expand(layer, hidden))
            hidden = encoder.norm(f"{name}.ffn_norm", hidden + expanded)
            outputs.append(hidden)
        return outputs

    def vectors(self, hidden: Tensor) -> Tensor:
        """Each text's unit vector."""
        return functional.normalize(hidden.new_zeros(len(self.lengths), HIDDEN_SIZE).index_add(0, self.text_of, hidden))


@dataclass
class Observed(Encoder):
    """An encoder that records the inputs of each linear layer."""

    inputs: dict[str, list[Tensor]] = field(default_factory=dict)

    def linear(self, name: str, inputs: Tensor) -> Tensor:
        self.inputs.setdefault(name, []).append(inputs.flatten(0, 1))
        return super().linear(name, inputs)


@torch.no_grad()
def linear_inputs(encoder: Encoder, batches: list[Tensor]) -> Weights:
    """What each linear layer is given for `batches` of token ids, with a row for each token."""
    observed = Observed(encoder.words, encoder.weights, encoder.num_layers)
    for ids in batches:
        observed.hidden_states(ids)
    return {name: torch.cat(parts) for name, parts in observed.inputs.items()}


def load_teacher() -> Encoder:
    model = AutoModel.from_pretrained(TEACHER)
    given = model.state_dict()
    positions = given["embeddings.position_embeddings.weight"][:MAX_TOKENS]
    weights = {"positions": positions + given["embeddings.token_type_embeddings.weight"][0]}
    names = {
        "attention_out": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "ffn_in": "intermediate.dense",
        "ffn_out": "output.dense",
        "ffn_norm": "output.LayerNorm",
    }
    for kind in ("weight", "bias"):
        weights[f"embedding_norm.{kind}"] = given[f"embeddings.LayerNorm.{kind}"]
        for layer in range(model.config.num_hidden_layers):
            own, theirs = f"layers.{layer}", f"encoder.layer.{layer}"
            weights |= {f"{own}.{name}.{kind}": given[f"{theirs}.{other}.{kind}"] for name, other in names.items()}
            parts = [given[f"{theirs}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            weights[f"{own}.qkv.{kind}"] = torch.cat(parts)
    return Encoder(given["embeddings.word_embeddings.weight"], weights, model.config.num_hidden_layers)
