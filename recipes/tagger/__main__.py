"""Rebuild the bundled tagger: python -m recipes.tagger DATA WORK [OUTPUT]

WORK caches the teacher and its outputs, so a second run trains only the student. The new weights are evaluated on two
development sets, and replace the bundled weights only if their score is not lower. With OUTPUT, a complete segmenter is
written to that directory regardless of its score.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from transformers import AutoTokenizer

from recipes.data import configure_logging
from recipes.segmenter.publish import publish_segmenter
from recipes.tagger import student, teacher, texts
from sentwise.learning.segmenter.tagger import LABEL_COUNT, Transcript, build_transcript, save_tagger
from sentwise.neural.words import WordEncoder

# The weight of the teacher's probabilities when they are interpolated with the hard labels.
_TEACHER_WEIGHT = 0.75


def _load_or_compute_teacher_outputs(transcript: Transcript, work_directory: Path) -> NDArray[np.float16]:
    cache_path = work_directory / "answers.npy"
    if not cache_path.exists():
        encoder = WordEncoder(AutoTokenizer.from_pretrained(teacher.BASE_MODEL).backend_tokenizer)
        words = transcript.encode_words(encoder)
        network = teacher.load_or_train_teacher(words, transcript.labels, work_directory / "teacher.safetensors")
        np.save(cache_path, teacher.compute_teacher_outputs(network, words))
    return np.load(cache_path)


def main(data_directory: Path, work_directory: Path, output_directory: Path | None = None) -> None:
    """Train the teacher and the student, then evaluate and save the student."""
    work_directory.mkdir(parents=True, exist_ok=True)
    prose = build_transcript(texts.load_prose_texts(data_directory))
    speech = build_transcript(texts.load_speech_texts(data_directory))
    prose_targets = _load_or_compute_teacher_outputs(prose, work_directory)
    teacher_probabilities = prose_targets[:, :LABEL_COUNT]
    prose_targets[:, :LABEL_COUNT] = _TEACHER_WEIGHT * teacher_probabilities + (1 - _TEACHER_WEIGHT) * prose.labels
    # The teacher does not run on the speech texts, so their state targets are zero.
    speech_targets = np.pad(speech.labels, [(0, 0), (0, prose_targets.shape[1] - LABEL_COUNT)])
    embeddings, tokenizer = student.prune_vocabulary(prose.words)
    encoder = WordEncoder(tokenizer)
    words = np.concatenate([transcript.encode_words(encoder) for transcript in (prose, prose, speech)])
    network = student.train_student(embeddings, words, np.concatenate([prose_targets, prose_targets, speech_targets]))
    development_sets = texts.load_development_sets(data_directory)
    publish_segmenter(partial(save_tagger, network, tokenizer), development_sets, output_directory)


if __name__ == "__main__":
    configure_logging()
    main(*map(Path, sys.argv[1:]))
