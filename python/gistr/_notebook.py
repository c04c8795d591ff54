"""Renders a summary as HTML for a notebook."""

import html
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gistr._results import Summary

# A notebook stores its outputs, so only the ends of a long omitted passage are shown.
_CONTEXT_CHARS = 400
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARK = '<mark style="background:#ffdf6b;color:#1c1b19">'


def highlighted(summary: "Summary") -> str:
    marked: dict[int, list[str]] = {}
    ends: dict[int, int] = {}
    for span in sorted(summary.spans, key=lambda span: (span.source, span.start)):
        before = summary.sources[span.source].text[ends.get(span.source, 0) : span.start]
        marked.setdefault(span.source, []).append(f"{_abridge(before)}{_MARK}{_escape(span.text)}</mark>")
        ends[span.source] = span.end
    parts = [f"<p><b>{summary.output.words:,}</b> of {summary.input.words:,} words, by {summary.method}</p>"]
    for index, pieces in marked.items():
        source = summary.sources[index]
        if len(summary.sources) > 1:
            parts.append(f"<p><b>{_escape(source.name)}</b></p>")
        body = "".join(pieces) + _abridge(source.text[ends[index] :])
        parts.append(f'<div dir="auto" style="white-space:pre-wrap;overflow-wrap:anywhere">{body}</div>')
    # Without these classes, text between dollar signs is set as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _abridge(text: str) -> str:
    if len(text) <= 3 * _CONTEXT_CHARS:
        return _escape(text)
    head, tail = _escape(text[:_CONTEXT_CHARS]), _escape(text[-_CONTEXT_CHARS:])
    return f"{head}<i> [{len(text) - 2 * _CONTEXT_CHARS:,} more characters] </i>{tail}"


def _escape(text: str) -> str:
    return html.escape(_CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text))
