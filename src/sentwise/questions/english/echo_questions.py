"""Questions that keep the whole sentence and put the question word in the answer's position.

They reach the answers in relative clauses, appositives and quotations, from which a question word cannot move. Such
answers are common in news and encyclopedias.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

from sentwise.questions.english.appositions import find_modifier_end
from sentwise.questions.english.attribution import front_attribution
from sentwise.questions.english.clauses import Clause
from sentwise.questions.english.phrases import (
    PHRASE_START_TAGS,
    find_base_phrase,
    find_list_end,
    get_token,
    has_clause,
    is_plural,
)
from sentwise.questions.english.rendering import QuestionDraft, Span, create_words, find_token_indices, get_span
from sentwise.questions.english.segments import remove_asides, strip_discourse_markers
from sentwise.questions.english.tokens import (
    FINITE_TAGS,
    MODALS,
    NEGATIVE_DETERMINERS,
    NOMINAL_TAGS,
    VERB_TAGS,
    YEAR,
    Tag,
    Token,
    Tokens,
)
from sentwise.questions.english.verbs import inflect_singular
from sentwise.questions.english.wh_phrases import build_wh_phrases
from sentwise.questions.english.wh_records import WhPhrase

_DESCRIPTION_DETERMINERS = frozenset("a an the his her its their".split())
_COMPLEMENT_VERBS = frozenset("that said says say is was were are".split())
_MAX_ANSWER_GROWTH = 1.8
_ARTICLE_LENGTH = len("the ")
_NO_SUBJECT = (Token("", Tag.SYMBOL),)


def split_sentence(tokens: Tokens) -> list[Tokens]:
    """Return the independent parts of the sentence `tokens`, without asides and with any attribution first.

    If the sentence has an insertion between dashes, the last part is the whole sentence with that insertion.
    """
    parts = _split_at_semicolons(remove_asides(tokens))
    if sum(1 for token in tokens if token.text == "—") == 2:
        parts.append([token for token in tokens if token.tag is not Tag.PARENTHETICAL])
    return parts


def _split_at_semicolons(tokens: Tokens) -> list[Tokens]:
    tokens = front_attribution(strip_discourse_markers(tokens))
    parts = [list(part) for is_break, part in groupby(tokens, lambda token: token.text == ";") if not is_break]
    is_quotation = any(token.text == "“" for token in tokens)
    if is_quotation or not all(any(token.tag in FINITE_TAGS for token in part) for part in parts):
        return [tokens]
    return [strip_discourse_markers(part) for part in parts]


def draft_echo_question(
    parts: list[Tokens], clauses: list[Clause], answer: Span, probabilities: Mapping[str, float]
) -> QuestionDraft | None:
    """Return the question that replaces `answer` in the first part that has it, or None if it is no constituent.

    Args:
        parts: The result of `split_sentence`.
        clauses: The sentence's clauses, which supply the referents of pronouns.
        answer: A predicted span.
        probabilities: The predicted probability of each question word.
    """
    tokens = next((part for part in parts if any(answer.start <= token.start < answer.end for token in part)), [])
    wh_phrase = _select_wh_phrase(tokens, answer, probabilities)
    if wh_phrase is None:
        return None
    wh_phrase = _absorb_apposition(tokens, wh_phrase)
    question = [*tokens[: wh_phrase.start], *wh_phrase.words, *_list_following_tokens(tokens, wh_phrase)]
    clause = Clause([], _NO_SUBJECT, [], _NO_SUBJECT[0], [])
    resolved = next((other for other in clauses if other.referent and other.source_subject[0] in question), None)
    if resolved:
        index = question.index(resolved.source_subject[0])
        question[index : index + len(resolved.source_subject)] = resolved.subject
        clause.referent = resolved.referent
    defects = list(wh_phrase.defects)
    if not any(token.tag in FINITE_TAGS for token in question):
        defects.append("dangling_word")
    if _is_unattached(tokens, wh_phrase):
        defects.append("unattached")
    return QuestionDraft("echo", [question], wh_phrase.answer, clause, defects)


def _list_following_tokens(tokens: Tokens, wh_phrase: WhPhrase) -> Tokens:
    """Return the tokens after `wh_phrase`. A verb whose plural subject became "who" or "what" is made singular."""
    following = tokens[wh_phrase.end :]
    verb = get_token(following, 0)
    is_subject = len(wh_phrase.words) == 1 and get_token(tokens, wh_phrase.start - 1).tag is not Tag.PREPOSITION
    if not is_subject or verb.tag not in FINITE_TAGS or verb.text in MODALS or wh_phrase.is_adverbial:
        return following
    if not is_plural(tokens[wh_phrase.start : wh_phrase.end]):
        return following
    return [replace(verb, text=inflect_singular(verb.text)), *following[1:]]


def _is_unattached(tokens: Tokens, wh_phrase: WhPhrase) -> bool:
    """Return whether a modifier or a noun directly precedes the question word, as in "sixth-seeded what"."""
    previous = get_token(tokens, wh_phrase.start - 1)
    if wh_phrase.is_adverbial or wh_phrase.words[0].text in ("for", "doing"):
        return False
    is_isolated = previous.tag is Tag.COMMA and get_token(tokens, wh_phrase.end).tag in (Tag.COMMA, Tag.BREAK)
    is_modifier = (previous.tag is Tag.PARTICIPLE and "-" in previous.text) or previous.text in ("most", "more")
    return is_isolated or is_modifier or previous.tag in (Tag.ADJECTIVE, Tag.DETERMINER, Tag.POSSESSIVE)


def _absorb_apposition(tokens: Tokens, wh_phrase: WhPhrase) -> WhPhrase:
    """Turn "who, the coach," and "the coach, who," into "which coach", and omit the clause in "who, who won,"."""
    start, end = wh_phrase.start, wh_phrase.end
    next_token = get_token(tokens, end)
    if len(wh_phrase.words) > 1 or wh_phrase.is_adverbial or next_token.tag not in (Tag.COMMA, Tag.BREAK):
        return wh_phrase
    is_name = tokens[end - 1].tag is Tag.NAME
    if is_name and (description_start := _find_preceding_description(tokens, start)) is not None:
        words = _ask_which(tokens[description_start : start - 1])
        return wh_phrase._replace(start=description_start, end=_skip_closing_comma(tokens, end), words=words)
    if any(token.tag is Tag.COMMA for token in tokens[start:end]):
        return wh_phrase._replace(end=_skip_closing_comma(tokens, end))
    modifier_end = find_modifier_end(tokens, end + 1)
    modifier = tokens[end + 1 : modifier_end]
    if next_token.tag is not Tag.COMMA or len(modifier) < 2:
        return wh_phrase
    extended = wh_phrase._replace(end=_skip_closing_comma(tokens, modifier_end))
    if modifier[0].text in ("who", "which", "whose") and get_token(tokens, extended.end).tag in FINITE_TAGS:
        return extended
    is_description = modifier[0].text in _DESCRIPTION_DETERMINERS and not find_list_end(tokens, end)
    first_clause_word = next((token for token in modifier if has_clause([token])), modifier[0])
    if is_name and is_description and first_clause_word.tag not in FINITE_TAGS:
        return extended._replace(words=_ask_which(modifier))
    return wh_phrase


def _skip_closing_comma(tokens: Tokens, index: int) -> int:
    """Return the index after `tokens[index]` if that is a comma before a finite verb, and otherwise `index`."""
    precedes_verb = get_token(tokens, index).tag is Tag.COMMA and get_token(tokens, index + 1).tag in FINITE_TAGS
    return index + 1 if precedes_verb else index


def _find_preceding_description(tokens: Tokens, name_start: int) -> int | None:
    """Return the start of "the head of the school" in "the head of the school, NAME", or None."""
    if get_token(tokens, name_start - 1).tag is not Tag.COMMA or get_token(tokens, name_start - 2).tag is not Tag.NOUN:
        return None
    start, _ = find_base_phrase(tokens, name_start - 2)
    while get_token(tokens, start - 1).text == "of" and get_token(tokens, start - 2).tag is Tag.NOUN:
        start, _ = find_base_phrase(tokens, start - 2)
    starts_clause = get_token(tokens, start - 2).text in ("", "that", "“")
    is_introductory = starts_clause and get_token(tokens, start - 1).tag is Tag.PREPOSITION
    return None if is_introductory else start


def _ask_which(description: Tokens) -> list[Token]:
    """Return "which" and `description`, without its determiner or possessor."""
    base_end = find_base_phrase(description, 0)[1]
    possessive_ends = [index + 1 for index in range(base_end - 1) if description[index].tag is Tag.POSSESSIVE]
    start = max(possessive_ends, default=1 if description[0].tag is Tag.DETERMINER else 0)
    return [*create_words("which"), *description[start:]]


def _select_wh_phrase(tokens: Tokens, answer: Span, probabilities: Mapping[str, float]) -> WhPhrase | None:
    """Return the replacement of the noun phrase at `answer`, unless it is far longer and the exact span has one."""
    wh_phrases = build_wh_phrases(tokens, answer, probabilities)
    if wh_phrases and wh_phrases[0].answer.length <= _MAX_ANSWER_GROWTH * answer.length + _ARTICLE_LENGTH:
        return wh_phrases[0]
    return _replace_span(tokens, answer, probabilities) or next(iter(wh_phrases), None)


def _replace_span(tokens: Tokens, answer: Span, probabilities: Mapping[str, float]) -> WhPhrase | None:
    """Replace a verb phrase by "do what", and a clause by "what". Anything else must be part of a noun phrase."""
    indices = find_token_indices(tokens, answer)
    if not indices:
        return None
    start = indices[0]
    end = indices[-1] + 1
    span = get_span(tokens[start:end])
    if tokens[start].text == "to" and end > start + 1:
        start += 1
    first = tokens[start]
    previous = get_token(tokens, start - 1)
    next_token = get_token(tokens, end)
    ends_phrase = (
        next_token.tag in (Tag.COMMA, Tag.BREAK, Tag.PREPOSITION, Tag.SUBORDINATOR) and next_token.text != "of"
    )
    if (
        ends_phrase
        and end > start + 1
        and tokens[end - 1].tag in NOMINAL_TAGS | {Tag.ADJECTIVE, Tag.ADVERB, Tag.PARTICIPLE}
    ):
        if first.tag is Tag.BARE_VERB and (previous.text == "to" or previous.text in MODALS):
            return WhPhrase(start, end, create_words("do what"), span)
        if first.tag is Tag.PARTICIPLE and first.text.endswith("ing") and previous.tag is not Tag.COMMA:
            return WhPhrase(start, end, create_words("doing what"), span)
        if first.text in ("because", "so"):
            return WhPhrase(start, end, create_words("for what reason"), span)
        if previous.text in _COMPLEMENT_VERBS and first.tag is not Tag.VERB:
            return WhPhrase(
                start - 1 if previous.text == "that" and get_token(tokens, start - 2).tag in VERB_TAGS else start,
                end,
                create_words("what"),
                span,
            )
    return _replace_phrase_part(tokens, start, end, probabilities)


def _replace_phrase_part(tokens: Tokens, start: int, end: int, probabilities: Mapping[str, float]) -> WhPhrase | None:
    """Replace a premodifier by "which" or "what kind of", and a conjunct by "who" or "what"."""
    if tokens[start].tag not in PHRASE_START_TAGS or tokens[end - 1].tag not in NOMINAL_TAGS | {Tag.ADJECTIVE}:
        return None
    phrase_start, _ = find_base_phrase(tokens, start)
    if tokens[phrase_start].text in NEGATIVE_DETERMINERS:
        return None
    _, phrase_end = find_base_phrase(tokens, end - 1)
    span = get_span(tokens[start:end])
    nouns = tokens[end:phrase_end]
    if not nouns:
        if tokens[end - 1].tag is Tag.ADJECTIVE or get_token(tokens, end).text == "of" or has_clause(tokens[start:end]):
            return None
        question_word = "who" if probabilities["Who"] > probabilities["What"] else "what"
        return WhPhrase(phrase_start, end, create_words(question_word), span, defects=("modifier",))
    if any(token.tag is Tag.POSSESSIVE for token in nouns) or nouns[-1].tag is not Tag.NOUN:
        return None
    modifier = tokens[end - 1]
    question_word = "what kind of" if modifier.text.islower() and modifier.text.isalpha() else "which"
    if (
        modifier.tag is Tag.NUMBER
        and not YEAR.fullmatch(modifier.text)
        and (is_plural(nouns) or nouns[0].text == "percent")
    ):
        question_word = "how many"
    return WhPhrase(phrase_start, phrase_end, [*create_words(question_word), *nouns], span, defects=("modifier",))
