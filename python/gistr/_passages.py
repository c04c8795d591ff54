"""One budget over many passages, with what is kept of each apart."""

import itertools
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

from gistr._errors import UsageError
from gistr._options import Options, plain
from gistr._results import Span
from gistr._summarizer import Summarizer

SPANS_KEY = "gistr_spans"


class Kept(NamedTuple):
    source: int
    text: str
    spans: list[Span]

    def offsets(self) -> list[dict[str, Any]]:
        """Plain values, since metadata gets stored as JSON."""
        return [{"start": span.start, "end": span.end, "score": span.score, "rank": span.rank} for span in self.spans]


def summarizer_of(options: Options) -> Summarizer:
    for name in ("gap", "cite"):
        if options.get(name):
            raise UsageError(f"{name} is for one joined text, and here each passage stays apart; leave it out")
    return Summarizer(**options)


def storable(options: Options) -> Any:
    """With paths as strings, since a framework stores its components as JSON."""
    return json.loads(json.dumps(options, default=plain))


def kept_of_each(summarizer: Summarizer, texts: Sequence[str], **overrides: Unpack[Options]) -> list[Kept]:
    """Those that something is kept of. With the order `rank`, the best passage is first and each reads in order."""
    is_ranked = (summarizer._options | overrides).get("order") == "rank"
    overrides["order"] = "source"
    summary = summarizer.summarize(texts, **overrides)
    # White space aside, the text is its spans in order. So counting what is not white space finds each source's part.
    marks, start, kept = re.finditer(r"\S", summary.text), 0, []
    for source, group in itertools.groupby(summary.spans, key=lambda span: span.source):
        spans = list(group)
        count = sum(len(word) for span in spans for word in span.text.split())
        end = max((mark.end() for mark in itertools.islice(marks, count)), default=start)
        kept.append(Kept(source, re.sub(r"\A\s*\n", "", summary.text[start:end]), spans))
        start = end
    return sorted(kept, key=lambda one: min(span.rank or 0 for span in one.spans)) if is_ranked else kept
