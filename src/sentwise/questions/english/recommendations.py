"""The rewriting of a recommendation as a clause about the reader."""

import re
from dataclasses import replace

from sentwise.facts.statements.verbs import find_base_form
from sentwise.questions.english.tokens import Tag, Token, Tokens, join_tokens

_RECOMMENDATION = re.compile(r"(?:we (?:\w+ly )?recommend|it is (?:\w+ly )?(?:recommended|advisable) to) ")
_MAX_RECOMMENDATION_TOKENS = 6


def rewrite_recommendation(tokens: Tokens) -> Tokens:
    """Turn "we recommend running X" and "it is recommended to run X" into "you should run X"."""
    match = _RECOMMENDATION.match(join_tokens(tokens[:_MAX_RECOMMENDATION_TOKENS]))
    if match is None or len(tokens) <= len(match[0].split()):
        return tokens
    verb, *complement = tokens[len(match[0].split()) :]
    base_form = verb.text if verb.tag is Tag.BARE_VERB else find_base_form(verb.text, "ing")
    if base_form is None:
        return tokens
    modal = replace(tokens[1], text="should", tag=Tag.AUXILIARY, is_main_verb=True)
    return [Token("you", Tag.PRONOUN), modal, replace(verb, text=base_form, tag=Tag.BARE_VERB), *complement]
