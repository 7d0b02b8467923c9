import pickle

import pytest
from langchain_core.documents import Document as LangChainDocument
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.schema import MetadataMode

from sentwise import Segmenter, SentwiseError
from sentwise.integrations.langchain import SentwiseTextSplitter
from sentwise.integrations.llamaindex import SentwiseNodeParser

# The last chunk's text also occurs in the previous chunk, so a substring search would return the wrong offset.
TEXT = "# Owls\n\n## Food\n\nThey eat mice.\n\nOwls hunt. They eat mice.\n\nThey eat mice."
EXPECTED_SPANS = [(0, 31), (33, 58), (60, 74)]


def test_langchain_splitter_sets_offsets_and_headings():
    splitter = SentwiseTextSplitter(32)
    documents = splitter.split_documents([LangChainDocument(TEXT, metadata={"tags": ["a"]}), LangChainDocument("")])
    assert (
        [document.page_content for document in documents]
        == splitter.split_text(TEXT)
        == [TEXT[start:end] for start, end in EXPECTED_SPANS]
    )
    assert [document.metadata for document in documents] == [
        {"tags": ["a"], "start_index": start, "end_index": end, "headings": "Owls > Food"}
        for start, end in EXPECTED_SPANS
    ]
    assert documents[0].metadata["tags"] is not documents[1].metadata["tags"]
    store = InMemoryVectorStore.from_documents(documents, DeterministicFakeEmbedding(size=8))
    assert store.similarity_search(documents[1].page_content, k=1)[0].metadata == documents[1].metadata


def test_langchain_tokenizer_arguments():
    chunks = SentwiseTextSplitter(chunk_size=8, length_function=lambda text: len(text.split())).split_text(TEXT)
    assert chunks == [TEXT[:31], TEXT[33:]]
    assert SentwiseTextSplitter.from_huggingface_tokenizer(str.split, chunk_size=8).split_text(TEXT) == chunks


def test_llamaindex_parser_sets_offsets_and_headings():
    document = Document(text=TEXT, metadata={"url": "u"}, id_="d")
    nodes = pickle.loads(pickle.dumps(SentwiseNodeParser(40))).get_nodes_from_documents([document])
    assert [(node.start_char_idx, node.end_char_idx) for node in nodes] == EXPECTED_SPANS
    assert [node.text for node in nodes] == [TEXT[start:end] for start, end in EXPECTED_SPANS]
    assert all((node.ref_doc_id, node.metadata) == ("d", {"url": "u", "headings": "Owls > Food"}) for node in nodes)
    assert (nodes[1].prev_node.node_id, nodes[1].next_node.node_id) == (nodes[0].node_id, nodes[2].node_id)
    assert nodes[2].get_content(MetadataMode.EMBED) == "url: u\n\nThey eat mice."
    assert document.excluded_embed_metadata_keys == []
    index = VectorStoreIndex.from_documents(
        [document], transformations=[SentwiseNodeParser(40)], embed_model=MockEmbedding(embed_dim=4)
    )
    hits = index.as_retriever(similarity_top_k=5).retrieve("mice")
    assert sorted(hit.node.start_char_idx for hit in hits) == [0, 33, 60]


def test_ingestion_cache_key_includes_chunker_config():
    document = Document(text=TEXT)
    first = IngestionPipeline(transformations=[SentwiseNodeParser(32)])
    second = IngestionPipeline(transformations=[SentwiseNodeParser(99, include_metadata=False)], cache=first.cache)
    third = IngestionPipeline(transformations=[SentwiseNodeParser(99)], cache=first.cache)
    results = [pipeline.run(documents=[document]) for pipeline in (first, second, third)]
    assert (list(map(len, results)), results[1][0].metadata) == ([3, 1, 1], {})


def test_ingestion_cache_distinguishes_tokenizer_functions():
    def build_parser(characters_per_token):
        def count_tokens(text):
            return len(text) // characters_per_token

        return SentwiseNodeParser(32, tokenizer=count_tokens)

    first = IngestionPipeline(transformations=[build_parser(1)])
    second = IngestionPipeline(transformations=[build_parser(4)], cache=first.cache)
    assert [len(pipeline.run(documents=[Document(text=TEXT)])) for pipeline in (first, second)] == [3, 1]


def test_llamaindex_size_includes_metadata():
    document = Document(text="Owls hunt at night. " * 20, metadata={"title": "All about the owls of the north"})
    nodes = SentwiseNodeParser(20, tokenizer=str.split).get_nodes_from_documents([document])
    assert {len(node.get_content(MetadataMode.EMBED).split()) for node in nodes[:-1]} == {20}
    with pytest.raises(SentwiseError, match="has size 8, but chunk_size is 8"):
        SentwiseNodeParser(8, tokenizer=str.split).get_nodes_from_documents([document])


def test_llamaindex_parser_round_trips_through_json():
    parser = SentwiseNodeParser(32, 4, segmenter=Segmenter(abbreviations=["Hbf."]), include_prev_next_rel=False)
    assert SentwiseNodeParser.from_json(parser.to_json()).to_dict() == parser.to_dict()
    data = SentwiseNodeParser(8, tokenizer=str.split).to_dict()
    with pytest.raises(SentwiseError, match="tokenizer="):
        SentwiseNodeParser.from_dict(data)
    assert len(SentwiseNodeParser.from_dict(data, tokenizer=str.split)([Document(text=TEXT)])) == 2


def test_langchain_base_arguments_and_table_header():
    table = "| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |"
    _, last = SentwiseTextSplitter(30, add_start_index=True, keep_separator=True).create_documents([table])
    assert last.metadata == {"start_index": 30, "end_index": 39, "headings": "", "table_header": "| a | b |"}
    assert SentwiseTextSplitter(99, add_start_index=False).create_documents([table])[0].metadata == {"headings": ""}
