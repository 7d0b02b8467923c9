"""Reported speech: an attribution that follows its content, as in "..., Ada Byron said", moves to the front."""

from dataclasses import replace

from sentwise.questions.english.phrases import PHRASE_START_TAGS, get_token
from sentwise.questions.english.tokens import FINITE_TAGS, Tag, Token, Tokens

_ATTRIBUTION_VERBS = frozenset("said says say noted explained stated argued added wrote recalled".split())
_QUOTATION_MARKS = frozenset('"“”‘’')
_FIRST_PERSON_WORDS = frozenset("I me my we us our".split())
_MAX_SPEAKER_TOKENS = 6
_COMMA = Token(",", Tag.COMMA, is_attached=True)


def front_attribution(tokens: Tokens) -> Tokens:
    """Return the sentence `tokens` without quotation marks, and with any final attribution before its content.

    Content in the first person stays a quotation, so that its pronouns refer to the speaker.
    """
    content_end = _find_content_end(tokens)
    if content_end is None:
        return _remove_quotation_marks(tokens)
    content = _remove_quotation_marks(tokens[:content_end])
    attribution = _remove_quotation_marks(tokens[content_end + 1 :])
    if attribution[0].text in _ATTRIBUTION_VERBS:
        verb, *speaker = attribution
        has_apposition = any(token.tag is Tag.COMMA for token in speaker)
        attribution = [*speaker, _COMMA, verb] if has_apposition else [*speaker, verb]
    if not any(token.text in _FIRST_PERSON_WORDS for token in content):
        return [*attribution, Token("that", Tag.RELATIVE), *content]
    quotation = [Token("“", Tag.BREAK), replace(content[0], is_attached=True), *content[1:]]
    return [*attribution, *quotation, Token("”", Tag.BREAK, is_attached=True)]


def _find_content_end(tokens: Tokens) -> int | None:
    """Return the index of the comma in "CONTENT, SPEAKER said" or "CONTENT, said SPEAKER"."""
    verb_index = next((i for i in reversed(range(len(tokens))) if tokens[i].text in _ATTRIBUTION_VERBS), 0)
    finite_indices = [index for index in range(verb_index) if tokens[index].tag in FINITE_TAGS]
    if not finite_indices or _has_main_clause(tokens[verb_index + 1 :]):
        return None
    commas = [index for index in range(finite_indices[-1], verb_index) if tokens[index].tag is Tag.COMMA]
    for index in commas:
        if tokens[index + 1].text in _QUOTATION_MARKS:
            return index
    if not commas:
        return None
    speaker = tokens[commas[-1] + 1 : verb_index]
    if speaker:
        return commas[-1] if speaker[0].tag in PHRASE_START_TAGS and len(speaker) <= _MAX_SPEAKER_TOKENS else None
    is_inverted = get_token(tokens, verb_index + 1).tag in PHRASE_START_TAGS
    return commas[-1] if is_inverted and any(tokens[index].is_main_verb for index in finite_indices) else None


def _has_main_clause(tokens: Tokens) -> bool:
    """Return whether the `tokens` after a reporting verb are its content, and not a speaker or a date."""
    first = next((token for token in tokens if token.tag in FINITE_TAGS or token.tag is Tag.RELATIVE), _COMMA)
    return (
        first.tag in FINITE_TAGS or get_token(tokens, 0).text == "that" or any(token.text in "“:" for token in tokens)
    )


def _remove_quotation_marks(tokens: Tokens) -> list[Token]:
    return [
        replace(token, is_attached=False)
        if get_token(tokens, index - 1).text in _QUOTATION_MARKS and token.text[0].isalnum()
        else token
        for index, token in enumerate(tokens)
        if token.text not in _QUOTATION_MARKS or token.tag is Tag.POSSESSIVE
    ]
