"""A LangChain text splitter: `SentwiseTextSplitter(256, tokenizer=...).split_documents(documents)`."""

from copy import deepcopy
from typing import Any, Literal, Self

from sentwise.chunking.chunker import Chunk, Chunker
from sentwise.chunking.counters import TokenizerLike
from sentwise.errors import SentwiseError, require_extra

require_extra("langchain")

from langchain_core.documents import Document  # noqa: E402
from langchain_text_splitters import TextSplitter  # noqa: E402


class SentwiseTextSplitter(TextSplitter):
    """A `TextSplitter` backed by `Chunker`. It adds `start_index`, `end_index` and `headings` to a chunk's metadata.

    A chunk with part of a table also gets `table_header`.

    Args:
        chunk_size: Maximum size of a chunk, in characters or in the tokens of the tokenizer.
        chunk_overlap: Maximum size of the whole sentences that a chunk repeats from the previous one.
        length_function: LangChain's name for `tokenizer`, which takes precedence if both are passed.
        keep_separator: Accepted for compatibility, and ignored: chunks never omit characters other than whitespace.
        add_start_index: Whether to add `start_index` and `end_index`.
        strip_whitespace: Must be True, because a chunk never starts or ends with whitespace.
        **options: `tokenizer` and `segmenter`, as for `Chunker`.
    """

    def __init__(
        self,
        chunk_size: int,
        chunk_overlap: int = 0,
        length_function: TokenizerLike = None,
        keep_separator: bool | Literal["start", "end"] = False,
        add_start_index: bool = True,
        strip_whitespace: bool = True,
        **options: Any,
    ) -> None:
        if not strip_whitespace:
            raise SentwiseError("strip_whitespace must be True: use start_index and end_index to recover whitespace")
        options.setdefault("tokenizer", length_function)
        self.chunker = Chunker(chunk_size, overlap=chunk_overlap, **options)
        super().__init__(chunk_size, chunk_overlap, keep_separator=keep_separator, add_start_index=add_start_index)

    @classmethod
    def from_huggingface_tokenizer(cls, tokenizer: TokenizerLike, **options: Any) -> Self:
        return cls(tokenizer=tokenizer, **options)

    @classmethod
    def from_tiktoken_encoder(  # type: ignore[override]
        cls, encoding_name: str = "gpt2", model_name: str | None = None, **options: Any
    ) -> Self:
        import tiktoken

        # The text of a special token is always counted as ordinary text.
        options.pop("allowed_special", None)
        options.pop("disallowed_special", None)
        encoding = tiktoken.encoding_for_model(model_name) if model_name else tiktoken.get_encoding(encoding_name)
        return cls(tokenizer=encoding, **options)

    def split_text(self, text: str) -> list[str]:
        return [chunk.text for chunk in self.chunker.chunk(text)]

    def create_documents(self, texts: list[str], metadatas: list[dict[Any, Any]] | None = None) -> list[Document]:
        return [
            self._build_document(chunk, metadata)
            for chunks, metadata in zip(self.chunker.chunk_many(texts), metadatas or [{}] * len(texts), strict=True)
            for chunk in chunks
        ]

    def _build_document(self, chunk: Chunk, source_metadata: dict[Any, Any]) -> Document:
        offsets = {"start_index": chunk.start, "end_index": chunk.end} if self._add_start_index else {}
        return Document(chunk.text, metadata=deepcopy(source_metadata) | offsets | chunk.format_metadata())
