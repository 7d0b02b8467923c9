"""teach on other architectures and chat templates than SmolLM2's."""

import copy
import json
import random

import pytest
import torch
from teach_runs import DOCUMENTS, OTHER_TEXTS, make_quick_config
from tiny_models import FAMILIES, IS_SWEEP, TEMPLATE_DIRECTORY, build_model, build_tokenizer, save_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from sentwise import Question
from sentwise.evaluation.answers import GoldQuestion
from sentwise.evaluation.closed_book import predict_answers
from sentwise.evaluation.text_loss import compute_text_losses
from sentwise.experiments.teach.export import set_greedy_decoding
from sentwise.experiments.teach.layers import select_projections
from sentwise.experiments.teach.mixture import MixtureComponent, PackedDataset
from sentwise.experiments.teach.preconditioning import GradientPreconditioner, compute_principal_components
from sentwise.experiments.teach.question_rows import QuestionEncoder, load_short_answer_questions
from sentwise.experiments.teach.run import teach
from sentwise.experiments.teach.template_overhead import measure_template_overhead
from sentwise.lm.chat.prompts import render_generation_prompt
from sentwise.lm.inference.backends import wrap_model
from sentwise.lm.loading import load_pretrained
from sentwise.lm.training.packing import TokenRow, compute_token_losses, pack_sequences, supports_packing

QUESTIONS = [GoldQuestion("Where is the bakery?", ["Ostwick"], "Bread")]
ALL_TEMPLATES = sorted(
    path.name.removesuffix(".jinja")
    for path in TEMPLATE_DIRECTORY.iterdir()
    if path.name.endswith(".jinja") and "_training" not in path.name
)
TEMPLATES = ["gptoss", "smollm3", "deepseek_r1_distill", "olmo3_think", "gemma4", "glm4moe", "mistral_nemo", "idefics3"]
RUNS = [("gpt_oss", None), ("mistral3", 2)]
ALL_RUNS = [(model_type, lora) for model_type in FAMILIES for lora in (None, 2)]


def make_rows(row_length, row_count=4):
    rng = random.Random(0)
    return [TokenRow(rng.choices(range(200), k=row_length)) for _ in range(row_count)]


@pytest.mark.parametrize("template_name", ALL_TEMPLATES if IS_SWEEP else TEMPLATES)
def test_training_row_is_evaluation_prompt_and_scored_answer(template_name):
    tokenizer = build_tokenizer(template_name)
    encoder = QuestionEncoder(tokenizer, make_quick_config(full_sentences=True), random.Random(0))
    row = encoder.encode_question(Question(0, 0, "Bread", "Where is the bakery?", "Ostwick"))
    prompt_ids = row.token_ids[: row.prompt_length]
    completion_ids = row.token_ids[row.prompt_length :]
    model, _ = build_model("llama")
    model.generation_config.eos_token_id = None
    set_greedy_decoding(model, tokenizer)
    evaluated_ids = []

    def generate_completion(input_ids, **_):
        evaluated_ids.extend(input_ids[0].tolist())
        return torch.tensor([evaluated_ids + completion_ids + tokenizer.encode("overrun")])

    model.generate = generate_completion
    assert predict_answers(wrap_model(model, tokenizer), QUESTIONS, brief=True) == ["Ostwick"]
    assert evaluated_ids == prompt_ids
    assert "Topic: Bread" in tokenizer.decode(prompt_ids)
    assert "Where is the bakery?" in tokenizer.decode(prompt_ids)


@pytest.mark.parametrize(("model_type", "lora"), ALL_RUNS if IS_SWEEP else RUNS)
def test_saved_model_reproduces_evaluation(tmp_path, model_type, lora):
    base_directory = save_model(model_type, tmp_path / "base", torch.bfloat16)
    config = make_quick_config(base_directory, lora=lora, learning_rate=0.05)
    teach(DOCUMENTS, tmp_path / "run", config, questions=QUESTIONS, other=OTHER_TEXTS)
    base_model, _ = load_pretrained(AutoModelForCausalLM, base_directory)
    model, tokenizer = load_pretrained(AutoModelForCausalLM, tmp_path / "run")
    base_weights = base_model.state_dict()
    changed_names = {name for name, weight in model.state_dict().items() if not torch.equal(weight, base_weights[name])}
    projections = select_projections(base_model, use_lora=bool(lora), frozen_layer_fraction=0.2)
    assert changed_names == {projection.parameter_name for projection in projections}
    assert not any("vision" in name or "router" in name or ".gate." in name for name in changed_names)
    evaluation = json.loads((tmp_path / "run/arms/quiz.json").read_text())
    assert compute_text_losses(model, tokenizer, OTHER_TEXTS, max_tokens=256) == pytest.approx(
        evaluation["losses"], abs=1e-4
    )
    assert predict_answers(wrap_model(model, tokenizer), QUESTIONS, max_new_tokens=4) == evaluation["replies"]
    assert "enable_thinking" not in tokenizer.chat_template or tokenizer.apply_chat_template(
        [{"role": "user", "content": "Hi"}], add_generation_prompt=True, tokenize=False
    ) == render_generation_prompt(tokenizer, [{"role": "user", "content": "Hi"}])


@pytest.mark.parametrize(
    ("model_type", "weight_name"),
    [
        ("gpt2", "mlp.c_fc.weight"),
        ("gpt_oss", "experts.gate_up_proj"),
        ("qwen3_moe", "experts.gate_up_proj"),
        ("granitemoehybrid", "shared_mlp.input_linear.weight"),
    ],
)
def test_gradient_is_damped_along_principal_component_of_inputs(model_type, weight_name):
    model, _ = build_model(model_type)
    projections = select_projections(model, use_lora=False, frozen_layer_fraction=0)
    projection = next(projection for projection in projections if projection.parameter_name.endswith(weight_name))
    components = compute_principal_components(model, projections, pack_sequences(make_rows(16), 0), rank=8)
    weight = model.requires_grad_(False).get_parameter(projection.parameter_name).requires_grad_()
    GradientPreconditioner(components, projections).on_train_begin(model=model)
    direction = components[projection.parameter_name][:, 0]
    (direction @ weight if projection.is_transposed else weight @ direction).sum().backward()
    gradient = weight.grad.mT if projection.is_transposed else weight.grad
    damping = float(direction.square().sum())
    assert damping > 0.1
    torch.testing.assert_close(gradient, ((1 - damping) * direction).expand_as(gradient), atol=0.02, rtol=0)


@pytest.mark.parametrize("model_type", ["mistral", "gemma3", "gpt_oss"])
def test_sliding_window_applies_to_packed_rows(model_type):
    model, _ = build_model(model_type)
    rows = make_rows(row_length=20)
    expected = compute_token_losses(model, pack_sequences(rows, 0))
    torch.testing.assert_close(compute_token_losses(model, pack_sequences(rows, 80)), expected, atol=1e-4, rtol=0)
    assert supports_packing(model, rows)


def test_linear_attention_is_not_packed():
    model, _ = build_model("qwen3_5_text")
    assert not supports_packing(model, make_rows(row_length=20))


def test_question_count_is_independent_of_template(small_chat_model):
    pretrained_tokenizer = AutoTokenizer.from_pretrained(small_chat_model)
    questions = [question._replace(topic="Facts") for question in load_short_answer_questions()]
    question_counts = []
    for template_name, pack_tokens in [("smollm2", 192), ("gptoss", 192), ("smollm3", 192), ("qwen3_5_think", 0)]:
        tokenizer = copy.copy(pretrained_tokenizer)
        tokenizer.chat_template = build_tokenizer(template_name).chat_template
        overhead = measure_template_overhead(tokenizer, pack_tokens)
        assert (overhead == (0, 0)) == (template_name == "smollm2")
        encoder = QuestionEncoder(tokenizer, make_quick_config(topic_dropout=0), random.Random(0))
        groups = encoder.iter_groups([questions] * 9)
        dataset = PackedDataset(
            [MixtureComponent(groups, 1, 1, overhead.question_tokens)],
            token_budget=1000,
            batch_tokens=768,
            pack_tokens=pack_tokens and pack_tokens + overhead.preamble_tokens,
        )
        question_counts += dataset.row_counts
    assert question_counts[1:] == pytest.approx(question_counts[:1] * 3, rel=0.25)
