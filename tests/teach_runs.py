"""Inputs and options for short runs of teach."""

import atexit
import gc
from pathlib import Path

from sentwise.evaluation.answers import GoldQuestion
from sentwise.experiments.teach.run import Teaching
from sentwise.records import Document

# A run collects garbage several times. Excluding the imported libraries from that halves the time of a short run.
gc.freeze()
atexit.register(gc.unfreeze)

# A run in format version 1, without its fine-tuned weights, and the randomly initialized model that it started from.
STORED_DIRECTORY = Path(__file__).parent / "stored/teach"
TINY_MODEL = str(STORED_DIRECTORY / "base_model")
TEXT = "Nora Quill founded the Tessel Bakery in 1987. The bakery sells rye bread in Ostwick."
DOCUMENTS = [Document("a", TEXT, {"title": "Bread"})]
QUESTIONS = [GoldQuestion("Who founded the Tessel Bakery?", ["Nora Quill"], "Bread")]
OTHER_TEXTS = ["Rivers carry silt down to the sea.", "The trains were late again on Monday."]
_QUICK_OPTIONS = {
    "tokens": 300,
    "batch_tokens": 192,
    "compare_with_ask": False,
    "replay_sample_tokens": 4,
    "max_answer_tokens": 4,
    "max_chat_tokens": 1,
}


def make_quick_config(model=TINY_MODEL, **options):
    return Teaching(model=str(model), **_QUICK_OPTIONS | options)
