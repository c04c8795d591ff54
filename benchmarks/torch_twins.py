"""gistr's trainable architectures again in PyTorch, from the same weights, for the train_* benchmarks.

Each takes a batch once, and returns its mean loss as a function. Indices and masks are made beforehand, and not timed.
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


def padded(lists: list[list[Any]], fill: int = 0) -> Tensor:
    return pad_sequence([torch.tensor(one) for one in lists], batch_first=True, padding_value=fill)


def within(lengths: list[int]) -> Tensor:
    return torch.arange(max(lengths))[None] < torch.tensor(lengths)[:, None]


class Twin:
    def __init__(self, weights: dict[str, Tensor], settings: Row) -> None:
        self.weights, self.settings = weights, settings
        self.learned: list[Tensor] = []

    def take(self, name: str, *, learns: bool = True) -> Tensor:
        """gistr stores a vector as one row."""
        weight = self.weights[name]
        is_vector = weight.shape[0] == 1 and (not name.endswith(".weight") or "norm" in name)
        return self.own(weight[0] if is_vector else weight) if learns else weight.squeeze(0)

    def own(self, weight: Tensor) -> Tensor:
        self.learned.append(weight.contiguous().clone().requires_grad_())
        return self.learned[-1]

    def linear(self, name: str, *, learns: bool = True) -> Callable[[Tensor], Tensor]:
        weight = self.take(f"{name}.weight", learns=learns)
        bias = self.take(f"{name}.bias", learns=learns) if f"{name}.bias" in self.weights else None
        return lambda x: functional.linear(x, weight, bias)

    def lstm(self, name: str, *, is_cell: bool = False) -> Any:
        inputs, size = self.weights[f"{name}.input"].shape[1], self.weights[f"{name}.recurrent"].shape[1]
        module = torch.nn.LSTMCell(inputs, size) if is_cell else torch.nn.LSTM(inputs, size, batch_first=True)
        *ours, second_bias = module.parameters()
        for parameter, part in zip(ours, ["input", "recurrent", "bias"], strict=True):
            # gistr has the output gate before the candidate.
            parameter.data = self.weights[f"{name}.{part}"].reshape(4, size, -1)[[0, 1, 3, 2]].reshape(parameter.shape)
        second_bias.requires_grad_(False).zero_()
        self.learned += ours
        return module

    def reader(self, batch: list[Row]) -> Callable[[], tuple[Tensor, Tensor, tuple[Tensor, Tensor]]]:
        """The sentences stand in one row, padded only up to the widest kernel, so little is convolved in vain."""
        self.embeddings, lstm = self.take("embeddings"), self.lstm("encoder")
        widths, counts = self.settings["widths"], [len(one["lengths"]) for one in batch]
        ids: list[int] = []
        spans = []
        for one in batch:
            words = iter(one["ids"])
            for length in one["lengths"]:
                spans.append((len(ids), length))
                ids += [*itertools.islice(words, length), *[-1] * (max(widths) - length)]
        flat = torch.tensor(ids)
        kernels = []
        for at, width in enumerate(widths):
            weight = self.weights[f"convolutions.{at}.weight"].reshape(width, -1, self.embeddings.shape[1])
            starts = [range(start, start + max(1, length - width + 1)) for start, length in spans]
            longest = max(map(len, starts))
            windows = torch.tensor([[one[min(n, len(one) - 1)] for n in range(longest)] for one in starts])
            kernels.append((self.own(weight.permute(1, 2, 0)), self.take(f"convolutions.{at}.bias"), windows))

        def read() -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
            x = (functional.embedding(flat.clamp(min=0), self.embeddings) * (flat >= 0)[:, None]).T[None]
            parts = []
            for weight, bias, windows in kernels:
                values = functional.conv1d(x, weight, bias)[0].T.contiguous()
                parts.append(functional.embedding_bag(windows, values, mode="max").tanh())
            sentences = pad_sequence(list(torch.stack(parts).sum(0).split(counts)), batch_first=True)
            if min(counts) == max(counts):
                return sentences, *lstm(sentences)
            states, last = lstm(pack_padded_sequence(sentences, counts, batch_first=True, enforce_sorted=False))
            return sentences, pad_packed_sequence(states, batch_first=True)[0], last

        return read

    def nn_se(self, batch: list[Row]) -> Loss:
        read, cell = self.reader(batch), self.lstm("extractor", is_cell=True)
        of_state, of_reader, output = map(self.linear, ["hidden.extractor", "hidden.encoder", "output"])
        labels, is_real = padded([one["labels"] for one in batch]), within([len(one["labels"]) for one in batch])

        def loss() -> Tensor:
            sentences, states, last = read()
            state, fed, logits = (last[0][0], last[1][0]), torch.zeros_like(sentences[:, 0]), []
            for sentence, seen in zip(sentences.unbind(1), of_reader(states).unbind(1), strict=True):
                state = cell(fed, state)
                logits.append(output((of_state(state[0]) + seen).tanh()))
                fed = logits[-1].sigmoid() * sentence
            return functional.binary_cross_entropy_with_logits(torch.cat(logits, 1)[is_real], labels[is_real])

        return loss

    def decoder(self, batch: list[Row]) -> Callable[[], tuple[Tensor, Tensor, Tensor]]:
        read, lstm, z = self.reader(batch), self.lstm("decoder"), self.take("sentences.z")
        query, key = self.linear("sentences.query"), self.linear("sentences.key")
        before = padded([[START, *one["summary"][:-1]] for one in batch])
        is_absent = ~within([len(one["lengths"]) for one in batch])[:, None]

        def attend() -> tuple[Tensor, Tensor, Tensor]:
            _, states, last = read()
            own, _ = lstm(functional.embedding(before, self.embeddings), last)
            scores = (query(own)[:, :, None] + key(states)[:, None]).tanh() @ z
            return states, own, scores.masked_fill(is_absent, -torch.inf).softmax(-1) @ states

        return attend

    def nn_abs(self, batch: list[Row]) -> Loss:
        attend, is_real = self.decoder(batch), within([len(one["summary"]) for one in batch])
        of_state, of_context, output = map(self.linear, ["hidden.state", "hidden.context", "output"])
        targets = padded([one["summary"] for one in batch])[is_real]

        def loss() -> Tensor:
            _, own, contexts = attend()
            hidden = (of_state(own[is_real]) + of_context(contexts[is_real])).tanh()
            return functional.cross_entropy(output(hidden), targets)

        return loss

    def nn_we(self, batch: list[Row]) -> Loss:
        attend, v, n_grams = self.decoder(batch), self.take("words.v"), self.take("words.n_grams")
        query, key, of_state, of_sentence = (self.linear(f"words.{x}") for x in ["query", "key", "state", "sentence"])
        rows = []
        for one in batch:
            places, targets, lengths = one["places"], one["targets"], one["lengths"]
            sentences = [at for at, length in enumerate(lengths) for _ in range(length)] + [len(lengths) - 1] * 2
            kinds = [[kind(places, at, targets[:done]) for at in range(len(places))] for done in range(len(targets))]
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

    def norm(self, name: str, *, learns: bool) -> Callable[[Tensor], Tensor]:
        gain, bias = (self.take(f"{name}.{part}", learns=learns) for part in ["weight", "bias"])
        epsilon = self.settings.get("pretrained", {}).get("epsilon", 1e-5)
        return lambda x: functional.layer_norm(x, gain.shape, gain, bias, epsilon)

    def block(self, name: str, *, learns: bool) -> Callable[[Tensor], Tensor]:
        parts = [f"{name}.{part}" for part in ["attention", "feed_forward"]]
        enter, leave = ([self.linear(f"{part}.{end}", learns=learns) for part in parts] for end in ["input", "output"])
        norms = [self.norm(f"{part}.norm", learns=learns) for part in parts]

        def forward(x: Tensor) -> Tensor:
            heads = enter[0](x).unflatten(2, (3, self.settings["pretrained"]["heads"], -1)).permute(2, 0, 3, 1, 4)
            x = norms[0](x + leave[0](functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)))
            return norms[1](x + leave[1](functional.gelu(enter[1](x))))

        return forward

    def encoder(self, batch: list[Row]) -> Loss:
        """For texts of one length, where each subword is a word with a term and a pair of its own."""
        layers = self.settings["pretrained"]["layers"]
        first = max(0, layers - self.settings["trained_layers"])
        blocks = [self.block(f"layers.{at}", learns=at >= first) for at in range(layers)]
        norm, of_hints = self.norm("norm", learns=False), self.linear("hints")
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
        stride, kernels = self.settings["stride"], [self.take(f"{name}.{part}_kernel") for part in ["key", "value"]]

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
        norm = self.norm(f"{name}.norm", learns=True)
        enter, leave = self.linear(f"{name}.input"), self.linear(f"{name}.output")
        return lambda x: x + leave(inside(enter(norm(x))))

    def t_dmca(self, batch: list[Row]) -> Loss:
        """A primed one, for examples of one length."""
        table, bias, sublayers = self.take("subwords"), self.take("subwords.output.bias"), []
        for at in range(self.settings["layers"]):
            name = f"decoder.{at}.attention"
            sublayers.append(self.sublayer(name, self.compressed(name) if at % 2 else self.local))
            sublayers.append(self.sublayer(f"decoder.{at}.feed_forward", functional.gelu))
        norm, width = self.norm("decoder.norm", learns=True), table.shape[1]
        ids = torch.tensor([[*one["source"], SEPARATOR, *one["target"]] for one in batch])
        size = width // self.settings["heads"]
        angles = torch.arange(ids.shape[1] - 1)[:, None] * (2.5 * 5e-4 ** (torch.arange(0, size, 2) / size))
        waves, targets = torch.stack([angles.sin(), angles.cos()], 2).flatten(1), ids[:, 1:].flatten()

        def loss() -> Tensor:
            words = functional.embedding(ids[:, :-1], table)[..., size:] * (2 * width**0.5)
            x = torch.cat([waves.expand(len(ids), -1, -1), words], 2)
            for sublayer in sublayers:
                x = sublayer(x)
            # The logits of a few rows stay in the cache.
            pieces = zip(norm(x).flatten(0, 1).split(512), targets.split(512), strict=True)
            losses = [
                functional.cross_entropy(functional.linear(x, table, bias), y, reduction="sum") for x, y in pieces
            ]
            return torch.stack(losses).sum() / len(targets)

        return loss


def kind(places: list[int], at: int, written: list[int]) -> int:
    """The row of nn-we's n-gram weights for one place."""
    matched = 0
    while matched < min(3, at, len(written)) and places[at - 1 - matched] == written[-1 - matched]:
        matched += 1
    return 2 * matched + (places[at] in written)
