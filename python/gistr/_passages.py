"""Spends one budget over many passages, and returns what is kept of each separately."""

import itertools
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

from gistr._callables import for_native
from gistr._errors import UsageError
from gistr._options import Options
from gistr._results import Span
from gistr._summarizer import Summarizer

_NON_JSON_OPTIONS = ("scorer", "tokenizer", "keep")
_STRUCTURED = ("log", "code", "diff", "json", "csv")


class Kept(NamedTuple):
    source: int
    text: str
    spans: list[Span]

    def metadata(self) -> dict[str, Any]:
        """Returns what the adapters add to a document's metadata, as plain values, since that gets stored as JSON."""
        spans = [{"start": span.start, "end": span.end, "score": span.score, "rank": span.rank} for span in self.spans]
        relevances = [span.relevance for span in self.spans if span.relevance is not None]
        return {"gistr_spans": spans} | ({"gistr_relevance": max(relevances)} if relevances else {})


def summarizer_of(options: Options) -> Summarizer:
    for name in ("gap", "cite", "each"):
        if options.get(name):
            raise UsageError(f"{name} is for one joined text, and here each passage stays apart; leave it out")
    return Summarizer(**options)


def storable(options: Options) -> Any:
    """Returns the options with paths as strings, since a framework stores its components as JSON."""
    text, callables = for_native(options)
    stored = json.loads(text) | ({"quiet": options["quiet"]} if "quiet" in options else {})
    # These have no JSON form, so they stay as they are.
    return (
        stored
        if callables is None
        else stored | {name: value for name, value in options.items() if name in _NON_JSON_OPTIONS}
    )


def kept_of_each(summarizer: Summarizer, texts: Sequence[str], **overrides: Unpack[Options]) -> list[Kept]:
    """Returns what is kept of each text, and omits the texts that nothing is kept of.

    With `order="rank"`, the best passage comes first, and each is still in reading order.
    """
    is_ranked = (summarizer._options | overrides).get("order") == "rank"
    overrides["order"] = "source"
    summary = summarizer.summarize(texts, **overrides)
    if any(source.format in _STRUCTURED for source in summary.sources):
        raise UsageError("logs, code and data are printed with marks of their own; read these passages as text")
    # White space aside, the text is its spans in order. So counting what is not white space finds each source's part.
    non_spaces, start, kept = re.finditer(r"\S", summary.text), 0, []
    for source, group in itertools.groupby(summary.spans, key=lambda span: span.source):
        spans = list(group)
        count = sum(len(word) for span in spans for word in span.text.split())
        end = max((match.end() for match in itertools.islice(non_spaces, count)), default=start)
        kept.append(Kept(source, re.sub(r"\A\s*\n", "", summary.text[start:end]), spans))
        start = end
    return sorted(kept, key=lambda passage: min(span.rank or 0 for span in passage.spans)) if is_ranked else kept
