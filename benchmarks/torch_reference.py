"""Reference implementations in PyTorch of gistr's trainable architectures, for the train_* benchmarks.

Each starts from gistr's weights, takes a batch, and returns a function that computes the batch's mean loss. Indices and
masks are built beforehand, so they are not timed.
"""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from common import Row
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

START, LINE, END = 1, 2, 3
SEPARATOR = 0
Loss = Callable[[], Tensor]
Layer = Callable[[Tensor], Tensor]


def padded(lists: list[list[Any]], fill: int = 0) -> Tensor:
    return pad_sequence([torch.tensor(one) for one in lists], batch_first=True, padding_value=fill)


def length_mask(lengths: list[int]) -> Tensor:
    return torch.arange(max(lengths))[None] < torch.tensor(lengths)[:, None]


class ReferenceModel:
    def __init__(self, weights: dict[str, Tensor], settings: Row) -> None:
        self.weights, self.settings = weights, settings
        self.parameters: list[Tensor] = []

    def parameter(self, name: str, *, trainable: bool = True) -> Tensor:
        """The weight of this name. gistr stores a vector as a matrix of one row."""
        weight = self.weights[name]
        is_vector = weight.shape[0] == 1 and (not name.endswith(".weight") or "norm" in name)
        return self.register(weight[0] if is_vector else weight) if trainable else weight.squeeze(0)

    def register(self, weight: Tensor) -> Tensor:
        self.parameters.append(weight.contiguous().clone().requires_grad_())
        return self.parameters[-1]

    def linear(self, name: str, *, trainable: bool = True) -> Callable[[Tensor], Tensor]:
        weight = self.parameter(f"{name}.weight", trainable=trainable)
        bias = self.parameter(f"{name}.bias", trainable=trainable) if f"{name}.bias" in self.weights else None
        return lambda x: functional.linear(x, weight, bias)

    def lstm(self, name: str, *, is_cell: bool = False) -> Any:
        inputs, size = self.weights[f"{name}.input"].shape[1], self.weights[f"{name}.recurrent"].shape[1]
        module = torch.nn.LSTMCell(inputs, size) if is_cell else torch.nn.LSTM(inputs, size, batch_first=True)
        *weights, second_bias = module.parameters()
        for parameter, part in zip(weights, ["input", "recurrent", "bias"], strict=True):
            # gistr has the output gate before the cell gate, and PyTorch after it.
            parameter.data = self.weights[f"{name}.{part}"].reshape(4, size, -1)[[0, 1, 3, 2]].reshape(parameter.shape)
        second_bias.requires_grad_(False).zero_()
        if not is_cell:
            module.flatten_parameters()
        self.parameters += weights
        return module

    def reader(self, batch: list[Row]) -> Callable[[], tuple[Tensor, Tensor, tuple[Tensor, Tensor]]]:
        """The sentences are concatenated, each padded only up to the widest kernel, so little padding is convolved."""
        self.embeddings, lstm = self.parameter("embeddings"), self.lstm("encoder")
        widths, counts = self.settings["widths"], [len(one["lengths"]) for one in batch]
        ids: list[int] = []
        spans = []
        for one in batch:
            words = iter(one["ids"])
            for length in one["lengths"]:
                spans.append((len(ids), length))
                ids += [*itertools.islice(words, length), *[-1] * (max(widths) - length)]
        flat, lengths = torch.tensor(ids), torch.tensor(counts, device="cpu")
        kernels = []
        for at, width in enumerate(widths):
            weight = self.weights[f"convolutions.{at}.weight"].reshape(width, -1, self.embeddings.shape[1])
            starts = [range(start, start + max(1, length - width + 1)) for start, length in spans]
            longest = max(map(len, starts))
            windows = torch.tensor([[one[min(n, len(one) - 1)] for n in range(longest)] for one in starts])
            kernels.append((self.register(weight.permute(1, 2, 0)), self.parameter(f"convolutions.{at}.bias"), windows))

        def read() -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
            x = (functional.embedding(flat.clamp(min=0), self.embeddings) * (flat >= 0)[:, None]).T[None]
            parts = []
            for weight, bias, windows in kernels:
                values = functional.conv1d(x, weight, bias)[0].T.contiguous()
                parts.append(functional.embedding_bag(windows, values, mode="max").tanh())
            sentences = pad_sequence(list(torch.stack(parts).sum(0).split(counts)), batch_first=True)
            if min(counts) == max(counts):
                return sentences, *lstm(sentences)
            states, last = lstm(pack_padded_sequence(sentences, lengths, batch_first=True, enforce_sorted=False))
            return sentences, pad_packed_sequence(states, batch_first=True)[0], last

        return read

    def nn_se(self, batch: list[Row]) -> Loss:
        read, cell = self.reader(batch), self.lstm("extractor", is_cell=True)
        of_state, of_reader, output = map(self.linear, ["hidden.extractor", "hidden.encoder", "output"])
        labels, mask = padded([one["labels"] for one in batch]), length_mask([len(one["labels"]) for one in batch])

        def loss() -> Tensor:
            sentences, states, last = read()
            state, previous, logits = (last[0][0], last[1][0]), torch.zeros_like(sentences[:, 0]), []
            for sentence, seen in zip(sentences.unbind(1), of_reader(states).unbind(1), strict=True):
                state = cell(previous, state)
                logits.append(output((of_state(state[0]) + seen).tanh()))
                previous = logits[-1].sigmoid() * sentence
            return functional.binary_cross_entropy_with_logits(torch.cat(logits, 1)[mask], labels[mask])

        return loss

    def decoder(self, batch: list[Row]) -> Callable[[], tuple[Tensor, Tensor, Tensor]]:
        read, lstm, z = self.reader(batch), self.lstm("decoder"), self.parameter("sentences.z")
        query, key = self.linear("sentences.query"), self.linear("sentences.key")
        before = padded([[START, *one["summary"][:-1]] for one in batch])
        padding_mask = ~length_mask([len(one["lengths"]) for one in batch])[:, None]

        def attend() -> tuple[Tensor, Tensor, Tensor]:
            _, states, last = read()
            own, _ = lstm(functional.embedding(before, self.embeddings), last)
            scores = (query(own)[:, :, None] + key(states)[:, None]).tanh() @ z
            return states, own, scores.masked_fill(padding_mask, -torch.inf).softmax(-1) @ states

        return attend

    def nn_abs(self, batch: list[Row]) -> Loss:
        attend, mask = self.decoder(batch), length_mask([len(one["summary"]) for one in batch])
        of_state, of_context, output = map(self.linear, ["hidden.state", "hidden.context", "output"])
        targets = padded([one["summary"] for one in batch])[mask]

        def loss() -> Tensor:
            _, own, contexts = attend()
            hidden = (of_state(own[mask]) + of_context(contexts[mask])).tanh()
            return functional.cross_entropy(output(hidden), targets)

        return loss

    def nn_we(self, batch: list[Row]) -> Loss:
        attend, v, n_grams = self.decoder(batch), self.parameter("words.v"), self.parameter("words.n_grams")
        query, key, of_state, of_sentence = (self.linear(f"words.{x}") for x in ["query", "key", "state", "sentence"])
        rows = []
        for one in batch:
            places, targets, lengths = one["places"], one["targets"], one["lengths"]
            sentences = [at for at, length in enumerate(lengths) for _ in range(length)] + [len(lengths) - 1] * 2
            written = (targets[:done] for done in range(len(targets)))
            kinds = [[n_gram_row(places, at, prefix) for at in range(len(places))] for prefix in written]
            is_wrong = torch.tensor(targets)[:, None] != torch.tensor(places)
            rows.append((*map(torch.tensor, [[*one["ids"], LINE, END], sentences, kinds]), is_wrong))
        sizes, all_ids = [len(row[0]) for row in rows], torch.cat([row[0] for row in rows])

        def loss() -> Tensor:
            states, own, contexts = attend()
            words = key(functional.embedding(all_ids, self.embeddings)).split(sizes)
            each = zip(rows, words, query(contexts) + of_state(own), of_sentence(states), strict=True)
            losses = []
            # A document at a time needs no padding, and stays in the cache.
            for (_, sentences, kinds, is_wrong), keys, queries, by_sentence in each:
                scores = (queries[: len(kinds), None] + (keys + by_sentence[sentences])).tanh() @ v
                scores = scores + 10 * n_grams[:, 0].take(kinds)
                losses.append(scores.logsumexp(1) - scores.masked_fill(is_wrong, -torch.inf).logsumexp(1))
            return torch.cat(losses).mean()

        return loss

    def norm(self, name: str, *, trainable: bool) -> Callable[[Tensor], Tensor]:
        weight, bias = (self.parameter(f"{name}.{part}", trainable=trainable) for part in ["weight", "bias"])
        epsilon = self.settings.get("pretrained", {}).get("epsilon", 1e-5)
        return lambda x: functional.layer_norm(x, weight.shape, weight, bias, epsilon)

    def block(self, name: str, *, trainable: bool) -> Callable[[Tensor], Tensor]:
        parts = [f"{name}.{part}" for part in ["attention", "feed_forward"]]
        project_in, project_out = (
            [self.linear(f"{part}.{end}", trainable=trainable) for part in parts] for end in ["input", "output"]
        )
        norms = [self.norm(f"{part}.norm", trainable=trainable) for part in parts]

        def forward(x: Tensor) -> Tensor:
            heads = project_in[0](x).unflatten(2, (3, self.settings["pretrained"]["heads"], -1)).permute(2, 0, 3, 1, 4)
            x = norms[0](x + project_out[0](functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)))
            return norms[1](x + project_out[1](functional.gelu(project_in[1](x))))

        return forward

    def encoder(self, batch: list[Row]) -> Loss:
        """For texts of equal length, where each subword is a word with a term and a pair of its own."""
        layers = self.settings["pretrained"]["layers"]
        first = max(0, layers - self.settings["trained_layers"])
        blocks = [self.block(f"layers.{at}", trainable=at >= first) for at in range(layers)]
        norm, of_hints = self.norm("norm", trainable=False), self.linear("hints")
        heads = [[self.linear(f"{of}.{x}") for x in ["word", "sentence", "hints"]] for of in ["terms", "pairs"]]
        ids, hints, logits, targets = (padded([x[key] for x in batch]) for key in ["ids", "hints", "logits", "targets"])
        sentences = batch[0]["words"][-1][1] + 1

        def loss() -> Tensor:
            x = norm(self.weights["subwords"][ids] + self.weights["positions"][: ids.shape[1]])
            for at, block in enumerate(blocks):
                x = block(x + of_hints(hints) if at == first else x)
            means = x.unflatten(1, (sentences, -1)).mean(2)
            changes = [a(x) + b(means).repeat_interleave(x.shape[1] // sentences, 1) + c(hints) for a, b, c in heads]
            return functional.binary_cross_entropy_with_logits(logits + torch.cat(changes, 1)[..., 0], targets)

        return loss

    def causal(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Each is `[sequences, positions, width]`. This is the fused kernel, which skips what is masked."""
        heads = (x.unflatten(2, (self.settings["heads"], -1)).transpose(1, 2) for x in [queries, keys, values])
        return functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2)

    def local(self, x: Tensor) -> Tensor:
        length, block = x.shape[1], self.settings["block"]
        blocks = functional.pad(x, (0, 0, 0, -length % block)).reshape(-1, block, x.shape[2])
        return self.causal(*blocks.chunk(3, 2)).reshape(len(x), -1, x.shape[2] // 3)[:, :length]

    def compressed(self, name: str) -> Callable[[Tensor], Tensor]:
        stride = self.settings["stride"]
        kernels = [self.parameter(f"{name}.{part}_kernel") for part in ["key", "value"]]

        def attend(x: Tensor) -> Tensor:
            queries, *pairs = functional.pad(x, (0, 0, 0, -x.shape[1] % stride)).chunk(3, 2)
            slots = []
            for own, kernel in zip(pairs, kernels, strict=True):
                windows = own[:, :-stride].reshape(len(x), -1, kernel.shape[1])
                slots.append(torch.cat([own[:, :1], functional.linear(windows, kernel)], 1))
            # Every third query sees the slots as a causal one would, so no mask is needed.
            parts = [self.causal(queries[:, first::stride], *slots) for first in range(stride)]
            return torch.stack(parts, 2).flatten(1, 2)[:, : x.shape[1]]

        return attend

    def sublayer(self, name: str, inside: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
        norm = self.norm(f"{name}.norm", trainable=True)
        project_in, project_out = self.linear(f"{name}.input"), self.linear(f"{name}.output")
        return lambda x: x + project_out(inside(project_in(norm(x))))

    def next_token_loss(self, ids: Tensor, embedding: str, bias_name: str, attentions: list[Layer]) -> Loss:
        """The loss of a decoder-only Transformer on sequences of one length."""
        table, bias, sublayers = self.parameter(embedding), self.parameter(bias_name), []
        for at, attention in enumerate(attentions):
            sublayers.append(self.sublayer(f"decoder.{at}.attention", attention))
            sublayers.append(self.sublayer(f"decoder.{at}.feed_forward", functional.gelu))
        norm, width, primed = self.norm("decoder.norm", trainable=True), table.shape[1], self.settings.get("primed")
        size, fastest, base = (width // self.settings["heads"], 2.5, 5e-4) if primed else (width, 1.0, 1e-4)
        angles = torch.arange(ids.shape[1] - 1)[:, None] * (fastest * base ** (torch.arange(0, size, 2) / size))
        positions, targets = torch.stack([angles.sin(), angles.cos()], 2).flatten(1), ids[:, 1:].flatten()
        # On a CPU, the logits of a few rows stay in the cache.
        rows = len(targets) if ids.is_cuda else 512

        def loss() -> Tensor:
            words = functional.embedding(ids[:, :-1], table)
            if primed:
                x = torch.cat([positions.expand(len(ids), -1, -1), words[..., size:] * (2 * width**0.5)], 2)
            else:
                x = words * width**0.5 + positions
            for sublayer in sublayers:
                x = sublayer(x)
            pieces = zip(norm(x).flatten(0, 1).split(rows), targets.split(rows), strict=True)
            losses = [
                functional.cross_entropy(functional.linear(x, table, bias), y, reduction="sum") for x, y in pieces
            ]
            return torch.stack(losses).sum() / len(targets)

        return loss

    def full_attentions(self) -> list[Layer]:
        return [lambda x: self.causal(*x.chunk(3, 2))] * int(self.settings["layers"])

    def article_loss(self, batch: list[Row], attentions: list[Layer]) -> Loss:
        ids = torch.tensor([[*one["source"], SEPARATOR, *one["target"]] for one in batch])
        return self.next_token_loss(ids, "subwords", "subwords.output.bias", attentions)

    def t_d(self, batch: list[Row]) -> Loss:
        return self.article_loss(batch, self.full_attentions())

    def t_dmca(self, batch: list[Row]) -> Loss:
        layers = range(self.settings["layers"])
        attentions = [self.compressed(f"decoder.{at}.attention") if at % 2 else self.local for at in layers]
        return self.article_loss(batch, attentions)

    def transformer_lm(self, batch: list[Row]) -> Loss:
        ids = torch.tensor([[START, *one["ids"]] for one in batch])
        return self.next_token_loss(ids, "decoder.words", "decoder.output.bias", self.full_attentions())

    def lstm_lm(self, batch: list[Row]) -> Loss:
        """For lines of one length."""
        table, bias = self.parameter("lstm.words"), self.parameter("lstm.output.bias")
        layers = [self.lstm(f"lstm.{at}") for at in range(self.settings["layers"])]
        norm, ids = self.norm("lstm.norm", trainable=True), torch.tensor([[START, *one["ids"]] for one in batch])

        def loss() -> Tensor:
            x = functional.embedding(ids[:, :-1], table) * table.shape[1] ** 0.5
            for layer in layers:
                x = x + layer(x)[0]
            return functional.cross_entropy(functional.linear(norm(x), table, bias).flatten(0, 1), ids[:, 1:].flatten())

        return loss


def n_gram_row(places: list[int], at: int, written: list[int]) -> int:
    """The row of nn-we's n-gram weights for one position of the document."""
    matched = 0
    while matched < min(3, at, len(written)) and places[at - 1 - matched] == written[-1 - matched]:
        matched += 1
    return 2 * matched + (places[at] in written)
