"""The Ollama Modelfile of a tuned model. Its Go template is derived from the model's Jinja chat template."""

from transformers import PreTrainedTokenizerBase

from sentwise.lm.chat.prompts import QUESTION_SENTINEL, infer_answer_format, render_generation_prompt

_SYSTEM_SENTINEL = "ZqSystem"


def build_modelfile(tokenizer: PreTrainedTokenizerBase) -> str:
    """Return a Modelfile for the model in the same directory, with the training prompt and greedy decoding."""
    lines = ["FROM .", f'TEMPLATE """{_build_template(tokenizer)}"""']
    lines += ["PARAMETER temperature 0", "PARAMETER repeat_penalty 1"]
    if stop_token := infer_answer_format(tokenizer).stop_token:
        lines.append(f'PARAMETER stop "{stop_token}"')
    return "\n".join(lines) + "\n"


def _build_template(tokenizer: PreTrainedTokenizerBase) -> str:
    answer_format = infer_answer_format(tokenizer)
    user_message = {"role": "user", "content": QUESTION_SENTINEL}
    system_message = {"role": "system", "content": _SYSTEM_SENTINEL}
    default_start, _, prompt_end = _render_prompt(tokenizer, [user_message]).partition(QUESTION_SENTINEL)
    system_start = _render_prompt(tokenizer, [system_message, user_message]).partition(QUESTION_SENTINEL)[0]
    return (
        "{{ if .System }}"
        + _escape_actions(system_start).replace(_SYSTEM_SENTINEL, "{{ .System }}")
        + "{{ else }}"
        + _escape_actions(default_start)
        + '{{ end }}{{ range .Messages }}{{ if eq .Role "user" }}{{ .Content }}'
        + _escape_actions(prompt_end)
        + '{{ else if eq .Role "assistant" }}'
        + _escape_actions(answer_format.prefix)
        + "{{ .Content }}"
        + _escape_actions(answer_format.separator)
        + "{{ end }}{{ end }}"
    )


def _render_prompt(tokenizer: PreTrainedTokenizerBase, messages: list[dict[str, str]]) -> str:
    """Return the generation prompt, without a BOS token that the tokenizer adds itself, as it does in Ollama."""
    prompt = render_generation_prompt(tokenizer, messages)
    adds_bos_token = tokenizer.encode("")[:1] == [tokenizer.bos_token_id]
    return prompt.removeprefix(str(tokenizer.bos_token)) if adds_bos_token else prompt


def _escape_actions(text: str) -> str:
    """Escape the delimiters of a Go template action and of a Modelfile string."""
    return text.replace("{{", '{{ "{{" }}').replace('"""', '""{{ `"` }}')
