"""Local decoding speed of `compare` and of lm-evaluation-harness: python -m benchmarks.answers DATA [DTYPE [MODEL]]"""

import sys
import time
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from sentwise.experiments.delimiters.tasks import TaskConfig, load_tasks
from sentwise.lm.inference.backends import BackendConfig, open_backend
from sentwise.lm.inference.types import Request

BATCH_SIZE = 8
MAX_NEW_TOKENS = 64
STOP_SEQUENCE = "Question:"


def main(data_directory: Path, dtype: str = "float32", model: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    """Time one batch of eight-shot GSM8K prompts. The timing includes the prefill of the exemplars."""
    [(task, *_)] = load_tasks(["gsm8k"], TaskConfig(data=data_directory / "tasks"))
    prompts = [task.doc_to_text(row) for row in list(task.eval_docs)[:BATCH_SIZE]]
    backend = open_backend(BackendConfig(model=model, device="cpu", dtype=dtype, batch_size=BATCH_SIZE))
    harness_model = HFLM(model, device="cpu", dtype=dtype, batch_size=BATCH_SIZE)

    def generate_with_sentwise() -> list[str]:
        requests = [Request(prompt, (STOP_SEQUENCE,), MAX_NEW_TOKENS) for prompt in prompts]
        responses = dict(backend.run_requests(requests))
        return [responses[request].output for request in requests]

    def generate_with_harness() -> list[str]:
        options = {"until": [STOP_SEQUENCE], "max_gen_toks": MAX_NEW_TOKENS, "do_sample": False, "min_new_tokens": 1}
        instances = [Instance("generate_until", {}, (prompt, options), 0) for prompt in prompts]
        return harness_model.generate_until(instances, disable_tqdm=True)

    outputs = []
    for name, generate_answers in {"sentwise": generate_with_sentwise, "harness": generate_with_harness}.items():
        start = time.perf_counter()
        outputs.append(generate_answers())
        print(f"{name}: {time.perf_counter() - start:.1f} s")
    identical_count = sum(1 for actual, expected in zip(*outputs, strict=True) if actual == expected)
    print(f"{identical_count} of {BATCH_SIZE} answers are identical")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
