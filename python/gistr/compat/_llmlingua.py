"""A replacement for LLMLingua's `PromptCompressor`."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

from gistr import BudgetError, Options, UsageError, split
from gistr._errors import warn
from gistr._passages import Kept, kept_of_each, summarizer_of
from gistr._sources import checked, each

# The arguments that only steer LLMLingua's own algorithm, with their defaults. Any other value warns.
_WITHOUT_EFFECT: dict[str, object] = {
    "add_instruction": False,
    "chunk_end_tokens": [".", "\n"],
    "condition_compare": False,
    "condition_in_question": "none",
    "context_budget": "+100",
    "context_level_rate": 1.0,
    "context_level_target_token": -1,
    "context_segs": None,
    "context_segs_compress": None,
    "context_segs_rate": None,
    "drop_consecutive": False,
    "dynamic_context_compression_ratio": 0.0,
    "force_context_ids": None,
    "force_context_number": None,
    "high_priority_bonus": 100,
    "iterative_size": 200,
    "keep_first_sentence": 0,
    "keep_last_sentence": 0,
    "keep_sentence_number": 0,
    "keep_split": False,
    "rank_method": "llmlingua",
    "reorder_context": "original",
    "strict_preserve_uncompressed": True,
    "target_context": -1,
    "token_budget_ratio": 1.4,
    "token_to_word": "mean",
    "use_context_level_filter": True,
    "use_sentence_level_filter": False,
}
_DEVICES: dict[str, Options] = {"cpu": {}, "auto": {}, "cuda": {"device": "cuda"}, "mps": {"device": "metal"}}
_SET_BY_THE_CALL = ("sentences", "paragraphs", "words", "chars", "tokens", "ratio", "unit", "order")
# LLMLingua reports a saving at this price.
_DOLLARS_PER_TOKEN = 0.06 / 1000


class PromptCompressor:
    """Compresses a prompt to a rate or a target.

    Without `model_name` it uses gistr's default method and downloads nothing. Further keywords are gistr's options.
    Tokens are those of `cl100k_base`, as in LLMLingua's results, unless `tokenizer` names another.
    """

    def __init__(
        self,
        model_name: str | None = None,
        device_map: str = "cpu",
        model_config: Mapping[str, Any] | None = None,
        open_api_config: Mapping[str, Any] | None = None,
        use_llmlingua2: bool = False,
        llmlingua2_config: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self.model_name, self.use_llmlingua2 = model_name, use_llmlingua2
        configs = {
            "model_config": model_config,
            "open_api_config": open_api_config,
            "llmlingua2_config": llmlingua2_config,
        }
        _warn_ignored([name for name, config in configs.items() if config])
        for name in _SET_BY_THE_CALL:
            if name in options:
                raise UsageError(f"{name} follows from the arguments of compress_prompt; leave it out")
        defaults: Options = {"model": model_name, "tokenizer": "cl100k_base"}
        device = _DEVICES.get(str(device_map).removesuffix(":0"))
        if device is None:
            _warn_ignored(["device_map"])
        try:
            self._summarizer = summarizer_of(defaults | (device or {}) | options)
        except UsageError as error:
            if not device:
                raise
            self._summarizer = summarizer_of(defaults | options)
            warn(f"device_map={device_map!r} cannot be honoured, so this runs on the CPU: {error}")

    def __call__(self, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        """Calls `compress_prompt`."""
        return self.compress_prompt(*arguments, **keywords)

    def compress_prompt(
        self,
        context: str | Iterable[str],
        instruction: str = "",
        question: str = "",
        rate: float = 0.5,
        target_token: float | None = -1,
        force_tokens: Iterable[str] = (),
        *,
        force_reserve_digit: bool = False,
        concate_question: bool = True,
        use_token_level_filter: bool = True,
        return_word_label: bool = False,
        word_sep: str = "\t\t|\t\t",
        label_sep: str = " ",
        **others: Any,
    ) -> dict[str, Any]:
        """Compresses the context for the question, and returns the whole prompt in a dict with LLMLingua's keys.

        `target_token`, or else `rate`, caps the whole prompt, or with a warning only the context if the instruction
        and question leave no room. With `use_llmlingua2` the prompt is the context alone. What is forced is kept with
        its whole word. Words in `force_tokens` raise `BudgetError` if they cannot fit, while digits only warn. Any
        other argument of LLMLingua's warns if it is not at its default.
        """
        options = _options_for(others, use_token_level_filter)
        texts = [checked("context", text) for text in each(context)]
        if checked("question", question):
            options["query"] = question
        before, after = checked("instruction", instruction), question if concate_question else ""
        count = self._summarizer.count_tokens
        if self.use_llmlingua2:
            _warn_ignored(["instruction, with use_llmlingua2"] if instruction else [])
            before = after = ""

        def prompt(parts: Iterable[str]) -> str:
            return "\n\n".join(part for part in [before, *parts, after] if part)

        def size(parts: Iterable[str]) -> int:
            return count(prompt(parts))

        origin = size(texts) if self.use_llmlingua2 else count("\n\n".join([instruction, *texts, question]).strip())
        limit = _limit(origin, size([]), rate, target_token)
        tokens = [checked("each of force_tokens", token).strip() for token in each(force_tokens)]
        for is_last, forced, warning in self._attempts(tokens, force_reserve_digit, texts):
            try:
                kept = self._select_within(limit, texts, size, options | forced)
            except BudgetError:
                if is_last:
                    raise
            else:
                if warning:
                    warn(warning)
                break
        compressed = prompt(texts if kept is None else (passage.text for passage in kept))
        result = _report(compressed, origin, count(compressed))
        by_source = {passage.source: passage.text for passage in kept or []}
        result["compressed_prompt_list"] = (
            texts if kept is None else [by_source.get(index, "") for index in range(len(texts))]
        )
        if return_word_label:
            labelled = (f"{word}{label_sep}{label}" for word, label in _labels(texts, kept))
            result["fn_labeled_original_prompt"] = word_sep.join(labelled)
        return result

    def compress_prompt_llmlingua2(
        self,
        context: str | Iterable[str],
        rate: float = 0.5,
        target_token: float | None = -1,
        use_context_level_filter: bool = False,
        use_token_level_filter: bool = True,
        **others: Any,
    ) -> dict[str, Any]:
        """Compresses the context alone. Further keywords are those of `compress_prompt`."""
        _warn_ignored(["use_context_level_filter"] if use_context_level_filter else [])
        compressor = copy.copy(self)
        compressor.use_llmlingua2 = True
        return compressor.compress_prompt(
            context, rate=rate, target_token=target_token, use_token_level_filter=use_token_level_filter, **others
        )

    def _attempts(
        self, tokens: list[str], has_digits: bool, texts: Sequence[str]
    ) -> Iterator[tuple[bool, Options, str | None]]:
        """Yields ever weaker ways to keep what is forced: whether it is the last, its options, and its warning."""
        keep, prefer = (list(each(self._summarizer._options.get(name) or ())) for name in ("keep", "prefer"))
        digits = [r"\d"] if has_digits and any(re.search(r"\d", text) for text in texts) else []
        words = [token for token in tokens if any(map(str.isalnum, token))]
        has_marks = any(token for token in tokens if token not in words)
        yield not (has_marks or digits), {"keep": _keep_patterns(keep + digits, tokens, texts)}, None
        if has_marks:
            warning = "not every word with the punctuation in force_tokens fits; a kept word keeps its punctuation"
            yield not digits, {"keep": _keep_patterns(keep + digits, words, texts)}, warning
        if digits:
            warning = "not every word that force_reserve_digit asks for fits, so those that do come first"
            yield True, {"keep": _keep_patterns(keep, words, texts), "prefer": prefer + digits}, warning

    def _select_within(
        self, limit: int, texts: Sequence[str], size: Callable[[Iterable[str]], int], options: Options
    ) -> list[Kept] | None:
        """Selects what to keep so that the prompt's `size` is within `limit`. Returns None if everything fits."""
        if size(texts) <= limit:
            return None
        context_budget = limit - size([])
        # Tokens can merge across a join, so only the whole prompt can be measured.
        while context_budget > 0:
            options["tokens"] = context_budget
            try:
                kept = kept_of_each(self._summarizer, texts, **options)
            except BudgetError as error:
                raise BudgetError(f"the words in force_tokens do not fit: {error}") from None
            if (excess := size(passage.text for passage in kept) - limit) <= 0:
                return kept
            context_budget -= excess
        warn(f"a budget of {limit} tokens leaves no room for the context")
        return []


def _options_for(others: dict[str, Any], is_by_word: bool) -> Options:
    for name in others.keys() - _WITHOUT_EFFECT.keys():
        raise UsageError(f"compress_prompt has no argument {name}")
    options: Options = {"unit": "word"}
    if not is_by_word:
        options["unit"] = "sentence" if others.pop("use_sentence_level_filter", False) else "paragraph"
        if options["unit"] == "paragraph":
            warn("without the token and sentence filters, gistr keeps whole paragraphs and not whole contexts")
    if others.get("reorder_context") == "sort":
        options["order"] = "rank"
        del others["reorder_context"]
    _warn_ignored([name for name, value in others.items() if (value or None) != (_WITHOUT_EFFECT[name] or None)])
    return options


def _warn_ignored(names: Sequence[str]) -> None:
    if names:
        warn(f"gistr has nothing that matches these, so they have no effect: {', '.join(names)}")


def _limit(origin: int, fixed: int, rate: float, target_token: float | None) -> int:
    """Returns the prompt's token limit. The instruction and question take `fixed` of those tokens."""
    if not 0 <= rate <= 1:
        raise UsageError(f"rate is {rate}; give the share to keep, from 0 to 1")
    if target_token is not None and target_token >= 0:
        if fixed > target_token:
            warn(f"the instruction and question alone have {fixed} tokens, so the target is for the context only")
            return fixed + int(target_token)
        return int(target_token)
    # The epsilon keeps 0.29 of 100 from rounding down to 28.
    limit = int(origin * rate + 1e-9)
    if 0 < fixed < origin and fixed >= limit:
        warn("the instruction and question alone fill the rate, so it is applied to the context only")
        return fixed + int((origin - fixed) * rate + 1e-9)
    return max(limit, fixed)


def _keep_patterns(patterns: list[str], tokens: Iterable[str], texts: Sequence[str]) -> list[str]:
    """Adds a pattern for each token that occurs in `texts`. One list serves many prompts, so some may not occur."""

    def pattern(token: str) -> str:
        start, end = (r"\b" if edge.isascii() and edge.isalnum() else "" for edge in (token[0], token[-1]))
        return start + re.escape(token) + end

    # White space needs none, since the line breaks between kept words always stay.
    return patterns + [
        regex for regex in map(pattern, filter(None, tokens)) if any(re.search(regex, text) for text in texts)
    ]


def _report(prompt: str, origin: int, compressed: int) -> dict[str, Any]:
    ratio = origin / compressed if compressed else 1
    return {
        "compressed_prompt": prompt,
        "origin_tokens": origin,
        "compressed_tokens": compressed,
        "ratio": f"{ratio:.1f}x",
        "rate": f"{100 / ratio:.1f}%",
        "saving": f", Saving ${(origin - compressed) * _DOLLARS_PER_TOKEN:.1f} in GPT-4.",
    }


def _labels(texts: Sequence[str], kept: list[Kept] | None) -> Iterator[tuple[str, int]]:
    flags = [bytearray([kept is None]) * len(text) for text in texts]
    for span in (span for passage in kept or [] for span in passage.spans):
        flags[span.source][span.start : span.end] = b"\1" * len(span.text)
    return ((word.text, flags[word.source][word.start]) for word in split(texts, unit="word"))
