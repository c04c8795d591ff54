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
