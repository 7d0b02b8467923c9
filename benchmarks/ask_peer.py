"""The usual retriever and reader, in torch: BM25 and MiniLM over sentences, then DistilBERT on the best three.

One question from a stored index, for timing a cold start: python -m benchmarks.ask_peer INDEX.npz QUESTION
"""

import math
import re
import sys
from collections import Counter, defaultdict
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
READER = "distilbert/distilbert-base-cased-distilled-squad"
BM25_WEIGHT = 0.3
BM25_K1 = 1.5
BM25_B = 0.75
TOP_K = 3
BATCH_SIZE = 16
MAX_TOKENS = 384
MAX_ANSWER_TOKENS = 30


class PeerPipeline:
    """Answers questions from the sentences that `index_sentences` or `load_index` set."""

    def __init__(self) -> None:
        self._encoder_tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self._encoder = AutoModel.from_pretrained(ENCODER).eval()
        self._reader_tokenizer = AutoTokenizer.from_pretrained(READER)
        self._reader = AutoModelForQuestionAnswering.from_pretrained(READER).eval()

    def index_sentences(self, sentences: list[str], path: Path) -> None:
        """Embed `sentences`, store them at `path`, and load them."""
        ordered = sorted(sentences, key=len)
        vectors = [self._embed_texts(list(batch)) for batch in batched(ordered, BATCH_SIZE, strict=False)]
        np.savez(path, sentences=ordered, vectors=np.concatenate(vectors))
        self.load_index(path)

    def load_index(self, path: Path) -> None:
        """Load the sentences and vectors at `path`, and compute the BM25 score of each word in each sentence."""
        with np.load(path) as arrays:
            self._sentences = arrays["sentences"].tolist()
            self._vectors = arrays["vectors"]
        word_counts = [Counter(_split_words(sentence)) for sentence in self._sentences]
        mean_length = np.mean([counts.total() for counts in word_counts])
        self._postings = defaultdict(dict)
        for index, counts in enumerate(word_counts):
            length_penalty = BM25_K1 * (1 - BM25_B + BM25_B * counts.total() / mean_length)
            for word, count in counts.items():
                self._postings[word][index] = count * (BM25_K1 + 1) / (count + length_penalty)

    @torch.inference_mode()
    def answer(self, question: str) -> str:
        """Return the best span of the best sentences, which are read together in one pass."""
        bm25 = np.zeros(len(self._sentences))
        for word in _split_words(question):
            if postings := self._postings.get(word):
                idf = math.log(1 + (len(bm25) - len(postings) + 0.5) / (len(postings) + 0.5))
                bm25[list(postings)] += idf * np.array(list(postings.values()))
        scores = self._vectors @ self._embed_texts([question])[0] + BM25_WEIGHT * bm25 / (bm25.max() or 1)
        context = " ".join(self._sentences[index] for index in np.argsort(-scores)[:TOP_K])
        encoding = self._reader_tokenizer(
            question, context, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        output = self._reader(input_ids=encoding["input_ids"], attention_mask=encoding["attention_mask"])
        first = encoding.sequence_ids().index(1)
        starts = output.start_logits[0, first:-1].softmax(0)
        ends = output.end_logits[0, first:-1].softmax(0)
        start, end = divmod(int(starts.outer(ends).triu().tril(MAX_ANSWER_TOKENS - 1).argmax()), len(ends))
        return context[encoding.token_to_chars(first + start).start : encoding.token_to_chars(first + end).end]

    @torch.inference_mode()
    def _embed_texts(self, texts: list[str]) -> np.ndarray:
        inputs = self._encoder_tokenizer(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
        states = self._encoder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(1)).numpy()


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


if __name__ == "__main__":
    pipeline = PeerPipeline()
    pipeline.load_index(Path(sys.argv[1]))
    print(pipeline.answer(sys.argv[2]))
