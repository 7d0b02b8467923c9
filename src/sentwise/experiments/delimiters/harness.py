"""Evaluation of one task on one model with lm-evaluation-harness.

The harness builds the prompts and scores the outputs. Each arm marks the prompts before they are sent, and removes its
delimiter from the outputs before they are scored.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.evaluator import evaluate
from lm_eval.models.utils import normalize_gen_kwargs

from sentwise.errors import SentwiseError
from sentwise.experiments.delimiters.arms import PLAIN_ARM, Arm
from sentwise.experiments.delimiters.cache import ResponseCache
from sentwise.experiments.delimiters.cache_migration import migrate_legacy_entries
from sentwise.experiments.delimiters.records import ItemRecord, RecordsByArm
from sentwise.experiments.delimiters.scheduler import RequestScheduler
from sentwise.experiments.delimiters.tasks import LoadedTask
from sentwise.lm.chat.reasoning import strip_reasoning
from sentwise.lm.inference.types import Backend, FinishReason, Request, Response

type _Exchanges = list[tuple[Request, Response]]


class TaskEvaluator:
    """Evaluates every arm on one task.

    The requests of all arms are interleaved item by item, so an interrupted run has cached the same items in each arm.

    Args:
        task: The task to evaluate.
        arms: The arms to compare.
        backend: The model that serves the requests.
        cache: The responses stored by earlier runs. New responses are added to it.
        token_limit_multiplier: The factor applied to the task's `max_gen_toks`.
    """

    def __init__(
        self, task: LoadedTask, arms: Sequence[Arm], backend: Backend, cache: ResponseCache, token_limit_multiplier: int
    ) -> None:
        self._task = task
        self._arms = {arm.name: arm for arm in arms}
        self._backend = backend
        self._cache = cache
        self._token_limit_multiplier = token_limit_multiplier
        # All of the task's stop sequences, including those that are not sent because the delimiter contains them.
        self._stop_sequences: dict[Request, list[str]] = {}
        self._exchanges_by_request_type: dict[str, dict[str, _Exchanges]] = {}

    def evaluate_arms(self, *, limit: int | None, seed: int) -> RecordsByArm:
        """Return each arm's records for the first `limit` items, scored under the task's first filter.

        `seed` selects the few-shot exemplars of a harness task.
        """
        return {name: self._evaluate_arm(arm, limit, seed) for name, arm in self._arms.items()}

    def get_exchanges(self, arm: Arm, instances: list[Instance]) -> _Exchanges:
        """Return the request and response of `arm` for each of `instances`.

        The harness passes the same `instances` for every arm, so the first call runs the requests of all arms.
        """
        request_type = instances[0].request_type
        if request_type not in self._exchanges_by_request_type:
            self._exchanges_by_request_type[request_type] = self._run_instances(instances)
        return self._exchanges_by_request_type[request_type][arm.name]

    def _run_instances(self, instances: list[Instance]) -> dict[str, _Exchanges]:
        requests_by_arm = {name: self._build_requests(arm, instances) for name, arm in self._arms.items()}
        if self._cache.has_legacy_entries:
            for requests in requests_by_arm.values():
                migrate_legacy_entries(self._cache, requests, instances, self._backend.tokenizer)
        delimiters = {name: arm.marker.delimiter for name, arm in self._arms.items() if arm.marker}
        scheduler = RequestScheduler(self._backend, self._cache, delimiters, self._is_output_complete)
        requests_by_item = zip(*requests_by_arm.values(), strict=True)
        responses = scheduler.run_requests([request for requests in requests_by_item for request in requests])
        return {
            name: [(request, responses[request]) for request in requests] for name, requests in requests_by_arm.items()
        }

    def _build_requests(self, arm: Arm, instances: list[Instance]) -> list[Request]:
        # A multiple-choice task repeats each prompt once per choice.
        mark_prompt = lru_cache(maxsize=1)(arm.mark_prompt)
        requests = []
        for instance in instances:
            plain_prompt, continuation_or_options = instance.args
            prompt = mark_prompt(plain_prompt, is_code=self._task.is_code, answer_spans=self._task.answer_spans or ())
            if isinstance(continuation_or_options, str):
                requests.append(Request(prompt, continuation=continuation_or_options))
                continue
            task_token_limit = normalize_gen_kwargs(continuation_or_options)["max_gen_toks"]
            stop_sequences = _get_stop_sequences(instance)
            request = Request(
                prompt,
                stop_sequences=tuple(arm.filter_stop_sequences(stop_sequences)),
                max_new_tokens=self._token_limit_multiplier * task_token_limit,
                # An arm that leaves the prompt unchanged shares the plain arm's response.
                group=PLAIN_ARM if prompt == plain_prompt else arm.name,
            )
            self._stop_sequences[request] = stop_sequences
            requests.append(request)
        return requests

    def _is_output_complete(self, request: Request, output: str) -> bool:
        """Return whether the truncated `output` already contains all the text that is scored."""
        output, _ = self._arms[request.group].remove_delimiters(output)
        if any(stop_sequence in output for stop_sequence in self._stop_sequences[request]):
            return True
        return self._task.is_answer_complete is not None and self._task.is_answer_complete(output)

    def _evaluate_arm(self, arm: Arm, limit: int | None, seed: int) -> list[ItemRecord]:
        task = self._task.harness_task
        task.set_fewshot_seed(seed)
        adapter = _HarnessAdapter(arm, self)
        # `load_tasks` has already required `run_generated_code` for a task that executes generated code.
        results = evaluate(
            adapter, {"tasks": {task.task_name: task}}, limit=limit, bootstrap_iters=0, confirm_run_unsafe_code=True
        )
        samples = results["samples"][task.task_name]
        return [
            self._build_record(arm, sample, adapter.records[sample["doc_id"]])
            for sample in samples
            if sample["filter"] == samples[0]["filter"]
        ]

    def _build_record(self, arm: Arm, sample: dict[str, Any], response_fields: ItemRecord) -> ItemRecord:
        """Combine the scores in the harness's `sample` with `response_fields`. Unfinished responses get no score."""
        task = self._task.harness_task
        primary_metric, *other_metrics = task.aggregation()
        try:
            score = float(sample[primary_metric])
        except TypeError, ValueError, KeyError:
            raise SentwiseError(
                f"task '{task.task_name}' has no per-item score for metric '{primary_metric}', "
                "which the paired test requires"
            ) from None
        other_scores = {
            metric: float(sample[metric]) for metric in other_metrics if isinstance(sample.get(metric), int | float)
        }
        is_finished = response_fields["ending"] == FinishReason.FINISHED
        return {
            "task": task.task_name,
            "arm": arm.name,
            "item": sample["doc_id"],
            **response_fields,
            "target": sample["target"],
            "score": score if is_finished else None,
            "other_scores": other_scores if is_finished else {},
        }


class _HarnessAdapter(LM):
    """The harness's model interface for one arm. It returns outputs without reasoning or delimiters.

    Attributes:
        records: The prompt and response fields of each item, by document ID.
    """

    def __init__(self, arm: Arm, evaluator: TaskEvaluator) -> None:
        super().__init__()
        self._arm = arm
        self._evaluator = evaluator
        self.records: dict[int, ItemRecord] = {}

    def generate_until(self, requests: list[Instance]) -> list[str]:
        answers = []
        exchanges = self._evaluator.get_exchanges(self._arm, requests)
        for instance, (request, response) in zip(requests, exchanges, strict=True):
            output = response.output or ""
            answer = self._arm.extract_answer(strip_reasoning(output) or "", _get_stop_sequences(instance))
            answers.append(answer)
            record = self._record_response(instance, request, response)
            record["answer"] = response.output
            record["scored_answer"] = answer
            _, record["delimiters"] = self._arm.remove_delimiters(output)
        return answers

    def loglikelihood(self, requests: list[Instance]) -> list[tuple[float, bool]]:
        scores = []
        exchanges = self._evaluator.get_exchanges(self._arm, requests)
        for instance, (request, response) in zip(requests, exchanges, strict=True):
            record = self._record_response(instance, request, response)
            record["answer"].append([request.continuation, response.output])
            log_likelihood, is_greedy = response.output or (0.0, False)
            scores.append((log_likelihood, is_greedy))
        return scores

    def loglikelihood_rolling(self, requests: list[Instance]) -> list[float]:
        raise SentwiseError("output_type 'loglikelihood_rolling' is not supported: the task has no prompt to mark")

    def _record_response(self, instance: Any, request: Request, response: Response) -> ItemRecord:
        """Return the record of the item of `instance`, which is unfinished if any of its responses is."""
        if instance.doc_id not in self.records:
            self.records[instance.doc_id] = {
                "prompt": request.prompt,
                "answer": [],
                "prompt_tokens": response.prompt_token_count,
                "delimiters": 0,
                "ending": FinishReason.FINISHED.value,
                "fits": True,
            }
        record = self.records[instance.doc_id]
        if response.finish_reason != FinishReason.FINISHED:
            record["ending"] = response.finish_reason.value
            record["fits"] = response.finish_reason != FinishReason.TOO_LONG
        return record


def _get_stop_sequences(instance: Instance) -> list[str]:
    _, generation_options = instance.args
    return [stop_sequence for stop_sequence in normalize_gen_kwargs(generation_options)["until"] if stop_sequence]
