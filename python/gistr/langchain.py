"""A document compressor for LangChain. It needs `langchain-core`."""

from collections.abc import Sequence
from typing import Any, Unpack

from langchain_core.documents import BaseDocumentCompressor, Document
from pydantic import Field, PrivateAttr

from gistr import Options, Summarizer
from gistr._passages import kept_of_each, storable, summarizer_of

__all__ = ["GistrCompressor"]


class GistrCompressor(BaseDocumentCompressor):
    """Spends one budget across all retrieved documents, and drops those that nothing is kept of.

    It takes gistr's options, as in `GistrCompressor(tokens=500)`. A document keeps its id and metadata, and gains
    `gistr_spans`: the `start`, `end`, `score` and `rank` of each kept part of its former `page_content`. With a query
    it also gains `gistr_relevance`, the relevance of its best part, which `min_relevance` can put a floor under.
    """

    options: dict[str, Any] = Field(default_factory=dict, frozen=True)
    _summarizer: Summarizer = PrivateAttr()

    def __init__(self, *, options: Options | None = None, **keywords: Unpack[Options]) -> None:
        # Pydantic restores a model from its fields, which is why `options` can be given whole.
        merged = (options or Options()) | keywords
        summarizer = summarizer_of(merged)
        super().__init__(options=storable(merged))
        self._summarizer = summarizer

    def compress_documents(self, documents: Sequence[Document], query: str, callbacks: Any = None) -> list[Document]:
        """Returns new documents that keep only what matters for `query`."""
        texts = [document.page_content for document in documents]
        compressed = []
        for kept in kept_of_each(self._summarizer, texts, **({"query": query} if query else Options())):
            document = documents[kept.source]
            metadata = document.metadata | kept.metadata()
            compressed.append(document.model_copy(update={"page_content": kept.text, "metadata": metadata}))
        return compressed
