"""LangChain and LlamaIndex, through their own retrievers."""

import copy
import pickle

import pytest
from langchain_classic.retrievers import ContextualCompressionRetriever
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.schema import ImageNode, NodeWithScore, TextNode

import gistr
from gistr.langchain import GistrCompressor
from gistr.llama_index import GistrPostprocessor
from support import HARBOUR, MIXED, story

TEXTS = {"a": story(0), "b": HARBOUR, "c": MIXED, "d": story(1)}
QUESTION = "Can lorries board, and do dogs travel free?"
count = gistr.Summarizer().count_tokens


def check(kept):
    """`kept` has the id, text and metadata of each document."""
    assert 50 <= sum(count(text) for _, text, _ in kept) <= 60 and 1 < len(kept) < len(TEXTS)
    assert any("Lorries over 12 tonnes cannot board" in text for _, text, _ in kept)
    for id, text, metadata in kept:
        assert metadata["file"] == f"{id}.txt"
        assert (
            " ".join(TEXTS[id][span["start"] : span["end"]] for span in metadata["gistr_spans"]).split() == text.split()
        )


def test_a_langchain_retriever_spends_one_budget_and_keeps_metadata():
    documents = [Document(text, id=id, metadata={"file": f"{id}.txt"}) for id, text in TEXTS.items()]
    store = InMemoryVectorStore.from_documents(documents, DeterministicFakeEmbedding(size=8))
    compressor = pickle.loads(pickle.dumps(GistrCompressor.model_validate(GistrCompressor(tokens=60).model_dump())))
    retriever = ContextualCompressionRetriever(base_compressor=compressor, base_retriever=store.as_retriever())
    check([(document.id, document.page_content, document.metadata) for document in retriever.invoke(QUESTION)])
    before = copy.deepcopy(documents)
    assert compressor.compress_documents(documents, QUESTION) and documents == before
    assert compressor.compress_documents([], QUESTION) == []


def test_a_llamaindex_engine_spends_one_budget_and_shows_the_model_no_offsets():
    nodes = [TextNode(text=text, id_=id, metadata={"file": f"{id}.txt"}) for id, text in TEXTS.items()]
    index = VectorStoreIndex(nodes, embed_model=MockEmbedding(embed_dim=8))
    postprocessor = GistrPostprocessor.from_dict(GistrPostprocessor(tokens=60).to_dict())
    response = index.as_query_engine(MockLLM(), similarity_top_k=4, node_postprocessors=[postprocessor]).query(QUESTION)
    check([(scored.node_id, scored.text, scored.metadata) for scored in response.source_nodes])
    assert all(scored.score == pytest.approx(1) for scored in response.source_nodes)
    # The mock model answers with its prompt.
    assert "Lorries" in str(response) and "gistr_spans" not in str(response)

    given = [NodeWithScore(node=node) for node in [ImageNode(image_path="map.png"), *nodes]]
    before = copy.deepcopy(given)
    assert postprocessor.postprocess_nodes(given, query_str=QUESTION)[-1] == given[0] and given == before


def test_both_adapters_report_relevance_and_drop_what_has_too_little():
    def by_langchain(query):
        documents = [Document(text) for text in TEXTS.values()]
        kept = GistrCompressor(tokens=500, min_relevance=0.3).compress_documents(documents, query)
        return [(document.page_content, document.metadata["gistr_relevance"]) for document in kept]

    def by_llamaindex(query):
        nodes = [NodeWithScore(node=TextNode(text=text)) for text in TEXTS.values()]
        kept = GistrPostprocessor(tokens=500, min_relevance=0.3).postprocess_nodes(nodes, query_str=query)
        assert all("gistr_relevance" in scored.node.excluded_llm_metadata_keys for scored in kept)
        return [(scored.text, scored.metadata["gistr_relevance"]) for scored in kept]

    for compress in by_langchain, by_llamaindex:
        ((text, relevance),) = compress("Can lorries board?")
        assert text.startswith("Lorries over 12 tonnes") and 0.3 <= relevance <= 1
        with pytest.warns(gistr.GistrWarning):
            assert compress("kafka consumer lag") == []


def test_the_order_of_rank_puts_the_best_document_first_and_marks_are_refused():
    documents = [Document(text) for text in TEXTS.values()]
    ranked = GistrCompressor(ratio=1, order="rank").compress_documents(documents, "Can lorries board?")
    assert len(ranked) == 4 and ranked[0].page_content.split() == HARBOUR.split()
    with pytest.raises(gistr.UsageError, match="cite"):
        GistrCompressor(cite=True)
