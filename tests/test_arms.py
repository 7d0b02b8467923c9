import pytest

from sentwise import Marker
from sentwise.experiments.delimiters.arms import build_arms


def build_arm(delimiter="<seg>", placement="sentence"):
    _, arm = build_arms([placement], [delimiter], k=4, tokenizer=None, seed=0)
    return arm


def test_exemplar_answers_are_marked_and_trailing_label_is_not():
    prompt = "Question: Is it late? Think.\nAnswer: It is. Go.\n\nQuestion: Why?\nAnswer:"
    expected = "Question: Is it late?<seg> Think.<seg>\nAnswer: It is.<seg> Go.<seg>\n\nQuestion: Why?<seg>\nAnswer:"
    assert build_arm().mark_prompt(prompt) == expected
    assert build_arm(placement="random").mark_prompt(prompt).count("<seg>") == 5
    assert build_arm(placement="pause").mark_prompt(prompt).endswith("Why?" + "<seg>" * 10 + "\nAnswer:")


def test_random_offsets_in_exemplars_are_identical_across_items():
    exemplar = "Question: Is it very late now? Think it over.\nAnswer: It is quite late. Go home.\n\n"
    arm = build_arm(placement="random")
    prompts = [arm.mark_prompt(f"{exemplar}Question: Take {count} of them. Why?\nAnswer:") for count in range(20)]
    exemplars, questions = zip(*(prompt.split("\n\n") for prompt in prompts), strict=True)
    assert [text.count("<seg>") for text in set(exemplars)] == [4]
    assert {text.count("<seg>") for text in questions} == {2}
    assert len({text.index("<seg>") for text in questions}) > 2


def test_only_docstring_prose_is_marked_in_code():
    code = 'def f(x):\n    """Add one. Be quick.\n    >>> f(1)\n    2\n    """\n    # Done. Really.\n'
    expected = code.replace("Add one.", "Add one.<seg>").replace("quick.", "quick.<seg>")
    assert build_arm().mark_prompt(code, is_code=True) == expected


@pytest.mark.parametrize(
    ("delimiter", "output", "expected"),
    [
        ("114", "It is 100 + 14 = 114. 114\n#### 114 114", "It is 100 + 14 = 114.\n#### 114"),
        ("114", " The answer is 114", " The answer is 114"),
        ("114", " 114", " 114"),
        ("114", "She has 114 eggs. 114 So 1140.\n#### 72 114", "She has 114 eggs. So 1140.\n#### 72"),
        ("and", "Tom and Ann. and They ran and\n", "Tom and Ann. They ran\n"),
        ("####", "It is 5. ####\n#### 5 ####", "It is 5.\n#### 5"),
        ("####", "It is 5. #### 5", "It is 5. #### 5"),
    ],
)
def test_removing_plain_text_delimiter_preserves_answer(delimiter, output, expected):
    cleaned, _ = build_arm(delimiter).remove_delimiters(output)
    assert cleaned == expected


def test_every_arm_removes_the_tags_that_a_fine_tuned_model_writes_unprompted():
    arms = build_arms(
        ["sentence", "trained"], ["<seg>", "114"], k=4, tokenizer=None, seed=0, training_marker=Marker("<end>")
    )
    assert [arm.name for arm in arms] == ["plain", "sentence", "trained", "sentence 114"]
    assert {arm.remove_delimiters("Paris<seg> in 1900<end>") for arm in arms} == {("Paris in 1900", 2)}
    assert arms[0].remove_delimiters("It is far. 114") == ("It is far. 114", 0)


def test_stop_sequence_contained_in_delimiter_is_filtered_out():
    assert build_arm(".$?").filter_stop_sequences([".", "Question:"]) == ["Question:"]


def test_random_arm_marks_a_passage_alike_for_each_question():
    passage = "Passage: " + "The river floods the lower town in most springs. " * 5
    arm = build_arm(placement="random")
    first, second = (
        arm.mark_prompt(f"{passage}\nQuestion: {word} does it flood?\nAnswer:") for word in ("When", "Why")
    )
    assert first.partition("\n")[0] == second.partition("\n")[0]
    assert [line.count("<seg>") for line in first.splitlines()] == [5, 1, 0]
