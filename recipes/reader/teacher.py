"""The reader's teacher: a RoBERTa question answering model, whose span distributions are soft targets."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForQuestionAnswering

from recipes.reader.examples import ReaderExample
from recipes.reader.export import export_encoder
from recipes.reader.network import TEMPERATURE, BoundaryDistribution
from sentwise.facts.reader import MAX_TOKENS
from sentwise.lm.loading import load_pretrained
from sentwise.neural.runtime import ONNX_FILE_NAME, create_session

TEACHER_MODEL = "deepset/tinyroberta-squad2"


class SpanTeacher:
    """The teacher, exported to `model_directory` in int8, which is over twice as fast on a CPU as torch."""

    def __init__(self, model_directory: Path) -> None:
        model, self._tokenizer = load_pretrained(AutoModelForQuestionAnswering, TEACHER_MODEL)
        embeddings = model.base_model.embeddings
        # RoBERTa's position ids start after its padding id.
        positions = embeddings.position_embeddings.weight
        positions.data = positions.data[embeddings.padding_idx + 1 :]
        model_directory.mkdir(exist_ok=True)
        export_encoder(model.base_model, model.qa_outputs, None, model_directory / ONNX_FILE_NAME)
        self._session = create_session(model_directory, "cpu")

    def predict_boundaries(self, example: ReaderExample) -> BoundaryDistribution:
        """Return the distribution of the answer's boundaries over the context's tokens, softened by `TEMPERATURE`."""
        [encoding] = self._tokenizer(
            example.question, example.context, truncation=True, max_length=MAX_TOKENS
        ).encodings
        input_ids = np.array([encoding.ids])
        [[logits]] = self._session.run(None, {"input_ids": input_ids, "token_type_ids": np.zeros_like(input_ids)})
        is_context = torch.tensor([sequence_id == 1 for sequence_id in encoding.sequence_ids])
        probabilities = (torch.from_numpy(logits)[is_context] / TEMPERATURE).softmax(0)
        return BoundaryDistribution(torch.tensor(encoding.offsets)[is_context], probabilities)
