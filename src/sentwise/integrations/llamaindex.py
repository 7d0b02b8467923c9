"""A LlamaIndex node parser: `SentwiseNodeParser(256, tokenizer=...).get_nodes_from_documents(documents)`."""

import os
from collections.abc import Sequence
from typing import Any, Self
from uuid import uuid4

from sentwise.boundaries.segmenter import Segmenter
from sentwise.chunking.chunker import Chunker
from sentwise.chunking.counters import TokenizerLike
from sentwise.errors import SentwiseError, require_extra
from sentwise.jobs.chunk import get_chunker_config

require_extra("llamaindex")

from llama_index.core.bridge.pydantic import PrivateAttr  # noqa: E402
from llama_index.core.node_parser import NodeParser  # noqa: E402
from llama_index.core.node_parser.node_utils import build_nodes_from_splits, default_id_func  # noqa: E402
from llama_index.core.schema import BaseNode, MetadataMode, TextNode  # noqa: E402


class SentwiseNodeParser(NodeParser):
    """A `NodeParser` backed by `Chunker`. It adds `headings`, and in a split table `table_header`, to the metadata.

    Args:
        chunk_size: Maximum size of a node with its document's metadata, in characters or in the tokens of `tokenizer`.
        chunk_overlap: Maximum size of the whole sentences that a node repeats from the previous one.
        tokenizer: The tokenizer that measures sizes, as for `Chunker`. `None` counts characters.
        segmenter: The sentence segmenter. Defaults to `Segmenter()`.
        **parser_options: The fields of `NodeParser`, such as `include_metadata`.
    """

    # An ingestion pipeline stores the fields in its cache key, so this holds every value that affects the chunks.
    settings: dict[str, Any]
    _chunker: Chunker = PrivateAttr()

    def __init__(
        self,
        chunk_size: int,
        chunk_overlap: int = 0,
        *,
        tokenizer: TokenizerLike = None,
        segmenter: Segmenter | None = None,
        **parser_options: Any,
    ) -> None:
        chunker = Chunker(chunk_size, overlap=chunk_overlap, tokenizer=tokenizer, segmenter=segmenter)
        settings = get_chunker_config(chunker)
        if callable(chunker.tokenizer):
            # Neither the name nor the code of a function determines its results, so it never shares a cache entry.
            settings["tokenizer"] = uuid4().hex
        is_named = isinstance(tokenizer, str | os.PathLike)
        settings["tokenizer_name"] = str(tokenizer) if is_named else getattr(tokenizer, "name", None)
        settings["segmenter_path"] = chunker.segmenter.model and str(chunker.segmenter.model)
        parser_options["settings"] = settings
        super().__init__(**parser_options)
        self._chunker = chunker

    @classmethod
    def from_dict(cls, data: dict[str, Any], **overrides: Any) -> Self:
        """Restore a parser from `to_dict()`.

        Args:
            data: The result of `to_dict()`.
            **overrides: Constructor arguments. `tokenizer` is required if the original had no name or path.
        """
        settings = data["settings"]
        tokenizer_name = settings.get("tokenizer_name")
        if settings["tokenizer"] and not tokenizer_name and "tokenizer" not in overrides:
            raise SentwiseError("a tokenizer without a name is not serialized: call from_dict(data, tokenizer=...)")
        if data["id_func"]["id_func_name"] != default_id_func.__name__ and "id_func" not in overrides:
            raise SentwiseError("a custom id_func is not serialized: call from_dict(data, id_func=...)")
        arguments = {name: value for name, value in data.items() if name not in ("settings", "class_name", "id_func")}
        arguments |= {"chunk_size": settings["size"], "chunk_overlap": settings["overlap"], "tokenizer": tokenizer_name}
        if "segmenter" not in overrides:
            arguments["segmenter"] = Segmenter(settings.get("segmenter_path"), abbreviations=settings["abbreviations"])
        return cls(**arguments | overrides)

    @classmethod
    def class_name(cls) -> str:
        return "SentwiseNodeParser"

    def _parse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> list[BaseNode]:
        parsed_nodes: list[BaseNode] = []
        for parent in nodes:
            metadata_size = self._compute_metadata_size(parent)
            chunks = self._chunker.chunk(parent.get_content(MetadataMode.NONE), reserved_size=metadata_size)
            children = build_nodes_from_splits([chunk.text for chunk in chunks], parent, id_func=self.id_func)
            for child, chunk in zip(children, chunks, strict=True):
                child.start_char_idx, child.end_char_idx = chunk.start, chunk.end
                if self.include_metadata:
                    chunk_metadata = chunk.format_metadata()
                    child.metadata |= chunk_metadata
                    # With these fields, the embedded text could exceed `chunk_size`.
                    child.excluded_embed_metadata_keys = [*child.excluded_embed_metadata_keys, *chunk_metadata]
            parsed_nodes += children
        return parsed_nodes

    def _compute_metadata_size(self, node: BaseNode) -> int:
        """Return the size that the metadata of `node` adds to a child's text, for the embedding model or the LLM."""
        if not self.include_metadata:
            return 0
        template = getattr(node, "text_template", TextNode.model_fields["text_template"].default)
        prefixes = [
            template.format(metadata_str=metadata, content="")
            for mode in (MetadataMode.EMBED, MetadataMode.LLM)
            if (metadata := node.get_metadata_str(mode))
        ]
        size = max(map(self._chunker.compute_size, prefixes), default=0)
        if size >= self._chunker.size:
            raise SentwiseError(
                f"the metadata of node {node.node_id} has size {size}, but chunk_size is {self._chunker.size}: "
                "increase chunk_size, or set excluded_embed_metadata_keys and excluded_llm_metadata_keys"
            )
        return size

    def _postprocess_parsed_nodes(self, nodes: list[Any], parent_doc_map: dict[str, Any]) -> list[BaseNode]:
        # LlamaIndex recomputes offsets by searching for each node's text, which is wrong if that text is repeated.
        spans = [(node.start_char_idx, node.end_char_idx) for node in nodes]
        super()._postprocess_parsed_nodes(nodes, parent_doc_map)
        for node, span in zip(nodes, spans, strict=True):
            node.start_char_idx, node.end_char_idx = span
        return nodes
