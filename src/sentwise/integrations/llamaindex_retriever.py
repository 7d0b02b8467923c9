"""A LlamaIndex retriever: `SentwiseRetriever(FactIndex.load(directory)).retrieve(query)`."""

from typing import Any

from sentwise.errors import require_extra
from sentwise.io.storage.fingerprints import compute_fingerprint
from sentwise.jobs.ask import build_passage_metadata
from sentwise.retrieval.index import FactIndex
from sentwise.retrieval.records import Passage

require_extra("llamaindex")

from llama_index.core.retrievers import BaseRetriever  # noqa: E402
from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode  # noqa: E402


class SentwiseRetriever(BaseRetriever):
    """A `BaseRetriever` backed by `FactIndex.search`. A node's text is a statement, and its metadata the source.

    Args:
        index: The index to search.
        similarity_top_k: The maximum number of nodes for each query.
        **retriever_options: The parameters of `BaseRetriever`, such as `callback_manager`.
    """

    def __init__(self, index: FactIndex, similarity_top_k: int = 5, **retriever_options: Any) -> None:
        super().__init__(**retriever_options)
        self.index = index
        self.similarity_top_k = similarity_top_k

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        passages = self.index.search(query_bundle.query_str, self.similarity_top_k)
        return [NodeWithScore(node=_build_node(passage), score=passage.score) for passage in passages]


def _build_node(passage: Passage) -> TextNode:
    return TextNode(
        # Retrievers that fuse results recognize a repeated node by its id.
        id_=compute_fingerprint([passage.file, passage.id, passage.start, passage.statement]),
        text=passage.statement,
        metadata=build_passage_metadata(passage),
        excluded_llm_metadata_keys=["document_id", "start_index", "end_index"],
        start_char_idx=passage.start,
        end_char_idx=passage.end,
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=str(passage.id))},
    )
