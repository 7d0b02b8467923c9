import json
import random
import shutil
from dataclasses import replace
from functools import partial

import pytest
import torch
from commands import invoke_cli
from conftest import write_jsonl
from safetensors.torch import load_file
from teach_runs import DOCUMENTS, OTHER_TEXTS, QUESTIONS, STORED_DIRECTORY, TEXT, TINY_MODEL, make_quick_config
from transformers import AutoModelForCausalLM, AutoTokenizer, Mamba2Config, Mamba2ForCausalLM

from sentwise import Question, Quizzer, SentwiseError
from sentwise.evaluation.answers import GoldQuestion, read_questions, score_answer
from sentwise.evaluation.closed_book import predict_answers
from sentwise.experiments.teach import arm_trainer, checkpoints, evaluation, run, trainer
from sentwise.experiments.teach.custom_rows import read_custom_rows
from sentwise.experiments.teach.interpolation import interpolate_with_base_weights
from sentwise.experiments.teach.row_groups import iter_chat_rows
from sentwise.experiments.teach.run import Teaching, teach
from sentwise.experiments.teach.trainer import create_wsd_scheduler
from sentwise.lm.inference.types import Response
from sentwise.lm.training.packing import TokenRow, compute_token_losses, pack_sequences, supports_packing
from sentwise.records import Document
from sentwise.retrieval.index import FactIndex

FULL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def limit_chat_requests(monkeypatch):
    monkeypatch.setattr(run, "load_bundled_chat_requests", lambda: ["How do I boil an egg?"])


@pytest.mark.parametrize(
    ("prediction", "answer", "expected"),
    [
        ("The capital of France is Paris.", "Paris", (1 / 3, 0, 1)),
        ("the CAFÉ", "cafe", (1, 1, 1)),
        ("$1,200.50", "1200.5", (1, 1, 1)),
        ("four", "4", (1, 1, 1)),
        ("3.5", "5", (0, 0, 0)),
        ("-5", "5", (0, 0, 0)),
        ("party", "art", (0, 0, 0)),
        ("", "A", (0, 0, 0)),
    ],
)
def test_score_answer_normalizes_tokens(prediction, answer, expected):
    assert score_answer(prediction, [answer]) == pytest.approx(expected)


def test_read_questions_from_csv_with_preamble(tmp_path):
    (tmp_path / "q.csv").write_text(
        "My quiz;;\n\nTopic;Question;Answer\nBread;Who founded the Tessel Bakery?;Nora Quill\n"
    )
    assert read_questions(tmp_path / "q.csv") == QUESTIONS


def test_closed_book_evaluation_accepts_any_backend():
    outputs = {
        ("Answer briefly.\nTopic: Bread", "Who?"): "<think>Hm.</think> Nora ",
        ("Answer briefly.", "When?"): None,
    }

    class StubBackend:
        tokenizer = None

        def run_requests(self, requests):
            for request in reversed(requests):
                yield request, Response(outputs[request.system_message, request.prompt], 1)

    questions = [GoldQuestion("Who?", ["Nora"], "Bread"), GoldQuestion("When?", ["1987"])]
    assert predict_answers(StubBackend(), questions, brief=True) == ["Nora", ""]


def make_random_rows(seed):
    rng = random.Random(seed)
    sequences = [rng.choices(range(3), k=rng.randint(2, 9)) for _ in range(30)]
    return [TokenRow(token_ids, rng.randint(1, len(token_ids) - 1)) for token_ids in sequences]


def test_packed_losses_equal_unpacked_losses(small_chat_model):
    model = AutoModelForCausalLM.from_pretrained(small_chat_model)
    rows = make_random_rows(0)
    with torch.no_grad():
        log_probs = [model(torch.tensor([row.token_ids])).logits[0].log_softmax(-1) for row in rows]
    expected = [
        -row_log_probs[position - 1, row.token_ids[position]].item()
        for row, row_log_probs in zip(rows, log_probs, strict=True)
        for position in range(row.prompt_length, len(row.token_ids))
    ]
    packs = pack_sequences(rows, 40)
    assert sum(pack.token_count for pack in packs) < sum(len(row.token_ids) - 1 for row in rows)
    assert compute_token_losses(model, packs).tolist() == pytest.approx(expected, abs=0.01)
    assert supports_packing(model, rows)


def test_recurrent_model_does_not_support_packing():
    sizes = {"vocab_size": 3, "hidden_size": 16, "num_heads": 2, "head_dim": 16, "n_groups": 1, "state_size": 4}
    assert not supports_packing(Mamba2ForCausalLM(Mamba2Config(**sizes, num_hidden_layers=1)), make_random_rows(1))


def test_topic_is_merged_into_user_turn_if_template_rejects_system_role(small_chat_model):
    tokenizer = AutoTokenizer.from_pretrained(small_chat_model)
    system_role_check = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    tokenizer.chat_template = system_role_check + tokenizer.chat_template
    [row] = iter_chat_rows(tokenizer, Question(0, 0, "Bread", "Who?", "Nora").messages)
    assert "Topic: Bread\n\nWho?" in tokenizer.decode(row.token_ids[: row.prompt_length])
    assert tokenizer.decode(row.token_ids[row.prompt_length :]) == "Nora<|im_end|>"


@pytest.mark.parametrize(("total_steps", "completed_steps"), [(1, 0), (5, 0), (13, 2), (14, 0), (41, 0), (41, 30)])
def test_learning_rate_is_minimum_of_warmup_and_decay(total_steps, completed_steps):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    scheduler = create_wsd_scheduler(
        optimizer, total_steps=total_steps, completed_steps=completed_steps, warmup_steps=8, decay_fraction=0.5
    )
    for step in range(completed_steps, total_steps):
        assert scheduler.get_last_lr() == pytest.approx([min((step + 1) / 8, 1, 2 * (1 - step / total_steps))])
        optimizer.step()
        scheduler.step()


def test_pretrained_model_learns_a_fact(tmp_path):
    options = {"tokens": 1500, "frozen_layer_fraction": 0.8, "preconditioner_rank": 16}
    config = make_quick_config(FULL_MODEL, replay_sample_tokens=8, max_replay_tokens=80, **options)
    arms = teach(DOCUMENTS, tmp_path, config, questions=QUESTIONS, other=OTHER_TEXTS)["arms"]
    assert (arms["base"]["exact"], arms["quiz"]["exact"]) == (0, 100)
    assert arms["quiz"]["other_loss"] - arms["base"]["other_loss"] < 0.3
    assert json.loads((tmp_path / "config.json").read_text())["num_hidden_layers"] == 30


def test_cli_trains_model_and_writes_report(tmp_path, page, monkeypatch, caplog):
    caplog.set_level("INFO", "sentwise")
    monkeypatch.setattr(FactIndex, "from_documents", partial(FactIndex.from_documents, embedding_model=None))
    documents_path = write_jsonl(tmp_path / "a.jsonl", [{"title": "Bread", "text": TEXT}])
    questions_path = write_jsonl(
        tmp_path / "q.jsonl", [{"question": QUESTIONS[0].question, "answer": "Nora Quill", "topic": "<b>Bread"}]
    )
    unanswerable_path = write_jsonl(tmp_path / "u.jsonl", [{"question": "Which river flows through Cairo?"}])
    options = ["--model", TINY_MODEL, "--questions", questions_path, "--unanswerable", unanswerable_path]
    result = invoke_cli("teach", documents_path, *options, "--full-sentences", "--tokens", 300, "-o", tmp_path / "out")
    assert "| quiz | 0.0 |" in result.stdout
    assert "| ask | 100.0 |" in result.stdout
    assert "It usually guesses" in result.stdout
    assert "step 1 of" in result.stderr + caplog.text
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "out/report.html").as_uri())
    assert "<b>Bread" in page.text_content("#questions")
    assert "ask: Nora Quill" in page.text_content("#questions")
    assert "ask: I don't know." in page.text_content("#unanswerable")
    assert "How do I boil an egg?" in page.text_content("#chats")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.fixture
def trained_rows(monkeypatch):
    rows = []
    collate_packs = trainer.collate_packs

    def record_rows(packs):
        rows.extend(row for pack in packs for row, _ in pack.rows)
        return collate_packs(packs)

    monkeypatch.setattr(trainer, "collate_packs", record_rows)
    return rows


def test_negative_cues_are_trained_or_held_out(tmp_path, trained_rows):
    class NumberingQuizzer(Quizzer):
        def quiz_many(self, documents):
            for document in documents:
                cue = f"Which mill ships flour on day {document.id}?"
                yield document, Question(0, 0, "Bread", cue, "Nora Quill", context=TEXT)

    config = make_quick_config(negative_ratio=1, tokens=600)
    results = teach(DOCUMENTS, tmp_path, config, other=OTHER_TEXTS, quizzer_factory=NumberingQuizzer)
    tokenizer = AutoTokenizer.from_pretrained(TINY_MODEL)
    weighted_texts = [
        tokenizer.decode(row.token_ids) for row in trained_rows if row.first_token_weight == config.negative_weight
    ]
    assert weighted_texts
    assert all("I don't know." in text for text in weighted_texts)
    held_out = json.loads((tmp_path / "arms/negative_cues.json").read_text())["held_out"]
    assert results["unanswerable"] == len(held_out) > 0
    assert not any(cue in text for _, cue in held_out for text in weighted_texts)


def test_reply_openings_have_base_model_targets_and_no_topic(tmp_path, trained_rows):
    teach(DOCUMENTS, tmp_path, make_quick_config(tokens=900), questions=QUESTIONS, other=OTHER_TEXTS)
    rows = [row for row in trained_rows if row.soft_targets and len(row.token_ids) - row.prompt_length == 2]
    assert rows
    tokenizer = AutoTokenizer.from_pretrained(TINY_MODEL)
    base_model = AutoModelForCausalLM.from_pretrained(TINY_MODEL)
    for row in rows:
        prompt_ids = row.token_ids[: row.prompt_length]
        assert "Topic" not in tokenizer.decode(prompt_ids)
        probabilities = base_model(torch.tensor([prompt_ids])).logits[0, -1].softmax(0)
        target_ids, target_weights = row.soft_targets
        assert probabilities[target_ids[0].tolist()].tolist() == pytest.approx(target_weights[0].tolist(), rel=1e-3)


def test_first_token_weight_applies_to_one_prediction():
    packs = pack_sequences([TokenRow([1, 2, 3, 4], 2, first_token_weight=5), TokenRow([1, 2, 5], 2)], 16)
    assert trainer.collate_packs(packs)["token_weights"].tolist() == [5, 1, 1]


def test_failure_of_retrieval_does_not_fail_the_run(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(FactIndex, "from_documents", partial(FactIndex.from_documents, embedding_model=tmp_path))
    results = teach(DOCUMENTS, tmp_path / "run", make_quick_config(compare_with_ask=True), other=OTHER_TEXTS)
    assert "ask" not in results
    assert "no comparison with retrieval" in caplog.text


@torch.no_grad()
def compute_kl_divergence(base_directory, tuned_directory):
    """Return the mean KL divergence of the tuned model's predictions from the base model's, on unrelated text."""
    tokenizer = AutoTokenizer.from_pretrained(base_directory)
    input_ids = torch.tensor([tokenizer.encode(run.load_bundled_other_texts()[0])])
    base_log_probs, tuned_log_probs = (
        AutoModelForCausalLM.from_pretrained(directory)(input_ids).logits[0].log_softmax(-1)
        for directory in (base_directory, tuned_directory)
    )
    return torch.nn.functional.kl_div(tuned_log_probs, base_log_probs, reduction="batchmean", log_target=True).item()


def test_default_regularization_limits_forgetting(tmp_path, small_chat_model):
    default_config = make_quick_config(small_chat_model, tokens=1000, replay_sample_tokens=16, preconditioner_rank=64)
    # With one principal component, the damping is zero.
    unregularized_config = replace(
        default_config, loss_fractions=(0.40, 0.04, 0, 0.01), preconditioner_rank=1, interpolation_fractions=(1.0,)
    )
    divergences = {}
    for name, config in {"default": default_config, "unregularized": unregularized_config}.items():
        teach(DOCUMENTS, tmp_path / name, config, questions=QUESTIONS, other=OTHER_TEXTS)
        divergences[name] = compute_kl_divergence(small_chat_model, tmp_path / name)
    assert 0 < divergences["default"] < divergences["unregularized"] / 2


@pytest.mark.parametrize(("max_loss_increase", "expected_fraction"), [(1.0, 0.9), (0.5, 0.7), (0.01, 0.5)])
def test_interpolation_retains_largest_fraction_within_limit(max_loss_increase, expected_fraction):
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.ones_(model.weight)
    fraction = interpolate_with_base_weights(
        model,
        {"weight": torch.zeros(1, 1)},
        lambda: model.weight.item() ** 2,
        fractions=(0.9, 0.7, 0.5),
        max_loss_increase=max_loss_increase,
    )
    assert fraction == expected_fraction
    assert model.weight.item() == pytest.approx(expected_fraction)


@pytest.mark.parametrize("lora", [None, 4])
def test_interrupted_run_resumes_to_identical_weights(tmp_path, monkeypatch, lora):
    config = make_quick_config(tokens=900, lora=lora)
    teach(DOCUMENTS, tmp_path / "uninterrupted", config, questions=QUESTIONS, other=OTHER_TEXTS)
    save_tensors = checkpoints.save_tensors

    def save_and_interrupt(path, tensors):
        save_tensors(path, tensors)
        if tensors["batches"] == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "CHECKPOINT_INTERVAL_SECONDS", 0)
        patch.setattr(checkpoints, "save_tensors", save_and_interrupt)
        teach(DOCUMENTS, tmp_path / "resumed", config, questions=QUESTIONS, other=OTHER_TEXTS)
    teach(DOCUMENTS, tmp_path / "resumed", config, questions=QUESTIONS, other=OTHER_TEXTS)
    expected_weights = load_file(tmp_path / "uninterrupted/model.safetensors")
    resumed_weights = load_file(tmp_path / "resumed/model.safetensors")
    base_weights = load_file(f"{TINY_MODEL}/model.safetensors")
    assert all(torch.equal(weight, resumed_weights[name]) for name, weight in expected_weights.items())
    assert not all(torch.equal(weight, base_weights[name]) for name, weight in expected_weights.items())
    changed_documents = [Document("a", TEXT + " It is small.")]
    with pytest.raises(SentwiseError, match=r"changed: .*documents"):
        teach(changed_documents, tmp_path / "resumed", config, questions=QUESTIONS, other=OTHER_TEXTS)


def test_default_learning_rate_falls_only_in_a_long_run(tmp_path, caplog):
    rates = []
    for batch_count in (1000, 1):
        config = make_quick_config(tokens=900, learning_rate_batch_count=batch_count)
        with caplog.at_level("INFO", arm_trainer.__name__):
            results = teach(DOCUMENTS, tmp_path / str(batch_count), config, questions=QUESTIONS, other=OTHER_TEXTS)
        rates.append([record.args[0] for record in caplog.records if "learning rate is" in record.msg][-1])
    assert rates[1] / rates[0] == pytest.approx(results["arms"]["quiz"]["updates"] ** -0.25, rel=0.1)


def test_version_1_run_resumes_without_repeating_completed_steps(tmp_path, monkeypatch):
    directory = shutil.copytree(STORED_DIRECTORY / "run", tmp_path / "run")
    shutil.copytree(TINY_MODEL, directory, dirs_exist_ok=True)  # These stand in for the fine-tuned weights.
    expected = json.loads((directory / "results.json").read_text())
    config = Teaching(model=TINY_MODEL, tokens=900, batch_tokens=192, compare_with_ask=False)
    inputs = {"questions": QUESTIONS, "other": OTHER_TEXTS, "rows": [("Bread", "The bakery is old.")]}
    monkeypatch.delattr(arm_trainer, "sample_replay_rows")
    with monkeypatch.context() as patch:
        patch.delattr(arm_trainer, "train_on_mixture")
        patch.delattr(evaluation, "predict_answers")
        results = teach(DOCUMENTS, directory, config, **inputs)
    for arm, metrics in expected["arms"].items():
        assert results["arms"][arm] == metrics | {"answerable_abstained": 0}
    # A new control trains with the stored replay data.
    assert teach(DOCUMENTS, directory, replace(config, controls=["raw"]), **inputs)["arms"]["raw"]["tokens"] >= 900
    with pytest.raises(SentwiseError, match="changed: warmup_steps"):
        teach(DOCUMENTS, directory, replace(config, warmup_steps=4), **inputs)


@pytest.mark.parametrize("abstain", [False, True])
def test_version_4_run_resumes_with_its_own_defaults(tmp_path, monkeypatch, abstain):
    old_config = make_quick_config(abstain=abstain, negative_weight=3, max_replay_loss_increase=0.17)
    old_config = replace(old_config, opening_token_fraction=0, learning_rate_exponent=0)
    expected = teach(DOCUMENTS, tmp_path, old_config, questions=QUESTIONS, other=OTHER_TEXTS)
    manifest = json.loads((tmp_path / "run.json").read_text())
    new_prefixes = ("opening_", "learning_rate_")
    settings = {name: value for name, value in manifest["settings"].items() if not name.startswith(new_prefixes)}
    (tmp_path / "run.json").write_text(json.dumps(manifest | {"format_version": 4, "settings": settings}))
    monkeypatch.delattr(arm_trainer, "train_on_mixture")
    assert teach(DOCUMENTS, tmp_path, make_quick_config(), questions=QUESTIONS, other=OTHER_TEXTS) == expected


def test_version_1_run_without_report_is_evaluated_on_new_held_out_questions(tmp_path, monkeypatch):
    directory = shutil.copytree(STORED_DIRECTORY / "run", tmp_path / "run")
    shutil.copytree(TINY_MODEL, directory, dirs_exist_ok=True)
    old_output = (directory / "arms/quiz.json").read_text()
    monkeypatch.delattr(arm_trainer, "train_on_mixture")
    config = Teaching(model=TINY_MODEL, tokens=900, batch_tokens=192, compare_with_ask=False)
    results = teach(DOCUMENTS, directory, config, other=OTHER_TEXTS)
    assert results["questions"] == len(json.loads((directory / "arms/quiz.json").read_text())["replies"]) > 1
    assert results["arms"]["quiz"]["tokens"] == json.loads(old_output)["tokens"]
    assert (directory / "arms/superseded/quiz.json").read_text() == old_output
    assert teach(DOCUMENTS, directory, config, other=OTHER_TEXTS) == results
    with pytest.raises(SentwiseError, match="started without --questions"):
        teach(DOCUMENTS, directory, config, questions=QUESTIONS, other=OTHER_TEXTS)


def test_custom_quizzer_is_used_and_hyperparameters_are_recorded(tmp_path):
    noises = set()

    class ConstantQuizzer(Quizzer):
        def quiz_many(self, documents):
            noises.add(self.noise)
            for document in documents:
                yield document, Question(0, 10, "Bread", f"Founder at noise {self.noise}?", "Nora Quill")

    config = make_quick_config(cue_noise=0.5)
    teach(DOCUMENTS, tmp_path, config, other=OTHER_TEXTS, quizzer_factory=ConstantQuizzer)
    assert "Founder at noise 0?" in (tmp_path / "report.html").read_text()
    assert noises == {0, 0.5}
    stored_config = json.loads((tmp_path / "run.json").read_text())["settings"]
    assert vars(config).keys() - stored_config.keys() == {"controls", "compare_with_ask", "device"}
    assert stored_config["cue_noise"] == 0.5


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tokens", 0),
        ("topic_dropout", 1.5),
        ("token_fractions", (1.0,)),
        ("loss_fractions", (1, 1, 1, -1)),
        ("interpolation_fractions", (0,)),
        ("controls", ["unknown"]),
    ],
)
def test_invalid_config_error_names_field(name, value):
    with pytest.raises(SentwiseError, match=f"^{name} must"):
        Teaching(model="none", **{name: value})


def test_controls_have_equal_budgets_and_held_out_cues_are_flagged(tmp_path):
    config = make_quick_config(tokens=800, controls=["raw", "random", "tails"])
    rows = [("Bread", "The bakery is old."), Question(0, 0, "", "Who?", "Nora").messages]
    results = teach(DOCUMENTS, tmp_path, config, other=OTHER_TEXTS, rows=rows)
    assert list(results["arms"]) == ["base", "quiz", "raw", "random", "tails", "rows"]
    assert all(800 <= arm["tokens"] < 1040 for name, arm in results["arms"].items() if name != "base")
    arm_paths = [path for arm in results["arms"] for path in tmp_path.glob(f"arms/{arm}*.json")]
    assert len({str(json.loads(path.read_text())["losses"]) for path in arm_paths}) == 6
    assert "easier" in results["asked"]


def test_documents_without_facts_are_rejected_before_model_loads(tmp_path):
    with pytest.raises(SentwiseError, match="no questions could be generated"):
        teach([Document("a", "# Title\n\n```\ncode\n```")], tmp_path / "out", Teaching(model="none"))
    assert not list(tmp_path.iterdir())


def test_chat_with_image_is_invalid_record(tmp_path):
    messages = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "owl.png"}}]}]
    path = write_jsonl(tmp_path / "rows.jsonl", [{"text": "Owls hunt."}, {"messages": messages}])
    with pytest.raises(SentwiseError, match=r"rows\.jsonl.*2.*image"):
        read_custom_rows(path)
