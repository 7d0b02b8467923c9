"""A LangChain retriever: `SentwiseRetriever(index=FactIndex.load(directory)).invoke(query)`."""

from sentwise.errors import require_extra
from sentwise.jobs.ask import build_passage_metadata
from sentwise.retrieval.index import FactIndex

require_extra("langchain")

from langchain_core.callbacks import CallbackManagerForRetrieverRun  # noqa: E402
from langchain_core.documents import Document  # noqa: E402
from langchain_core.retrievers import BaseRetriever  # noqa: E402


class SentwiseRetriever(BaseRetriever):
    """A `BaseRetriever` backed by `FactIndex.search`. A document's content is a statement, and its metadata the source.

    Attributes:
        index: The index to search.
        k: The maximum number of documents for each query.
    """

    index: FactIndex
    k: int = 5

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        return [
            Document(passage.statement, metadata=build_passage_metadata(passage) | {"score": passage.score})
            for passage in self.index.search(query, self.k)
        ]
