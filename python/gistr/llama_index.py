"""A node postprocessor for LlamaIndex. It needs `llama-index-core`."""

from typing import Any, Unpack

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import MetadataMode, NodeWithScore, QueryBundle
from pydantic import Field, PrivateAttr

from gistr import Options, Summarizer
from gistr._passages import kept_of_each, storable, summarizer_of

__all__ = ["GistrPostprocessor"]


class GistrPostprocessor(BaseNodePostprocessor):
    """Spends one budget across the text of all retrieved nodes, and drops those that nothing is kept of.

    It takes gistr's options, as in `GistrPostprocessor(tokens=500)`. A node keeps its id, score and metadata, and gains
    `gistr_spans`, which no model is shown: the `start`, `end`, `score` and `rank` of each kept part of its former text.
    With a query it also gains `gistr_relevance`, the relevance of its best part, which `min_relevance` can put a floor
    under. A node without text, such as an image, is passed on after the others.
    """

    options: dict[str, Any] = Field(default_factory=dict, frozen=True)
    _summarizer: Summarizer = PrivateAttr()

    def __init__(
        self, *, options: Options | None = None, callback_manager: Any = None, **keywords: Unpack[Options]
    ) -> None:
        # LlamaIndex stores and restores a component by its fields, which is why `options` can be given whole.
        merged = (options or Options()) | keywords
        summarizer = summarizer_of(merged)
        super().__init__(
            options=storable(merged), **({"callback_manager": callback_manager} if callback_manager else {})
        )
        self._summarizer = summarizer

    @classmethod
    def class_name(cls) -> str:
        """Returns the name under which LlamaIndex stores this component."""
        return "GistrPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        texts = [scored.node.get_content(MetadataMode.NONE) for scored in nodes]
        query: Options = {"query": query_bundle.query_str} if query_bundle and query_bundle.query_str else {}
        compressed = []
        for kept in kept_of_each(self._summarizer, texts, **query):
            # The index's store may hold the same node.
            node = nodes[kept.source].node.model_copy(deep=True)
            node.set_content(kept.text)
            node.metadata.update(added := kept.metadata())
            for hidden in (node.excluded_llm_metadata_keys, node.excluded_embed_metadata_keys):
                hidden.extend(sorted(added.keys() - hidden))
            compressed.append(NodeWithScore(node=node, score=nodes[kept.source].score))
        return compressed + [scored for scored, text in zip(nodes, texts, strict=True) if not text]
