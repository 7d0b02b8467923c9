"""Tokenization and tagging, from closed-class word lists and the span network's word classes."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from sentwise.facts import channels
from sentwise.facts.statements.verbs import is_verb
from sentwise.questions.english.tokens import (
    CLAUSE_OPENER_TAGS,
    COPULAS,
    FINITE_TAGS,
    MODALS,
    NOMINAL_TAGS,
    VERB_TAGS,
    Tag,
    Token,
    Tokens,
    join_tokens,
)
from sentwise.questions.predictions import SentencePrediction

_TAG_BY_WORD = {
    word: tag
    for tag, words in {
        Tag.DETERMINER: "a an the this these those each every all any some no both either neither another its their "
        "his her your our my several",
        Tag.PRONOUN: "I you he she it we they me him us them itself themselves yourself himself herself there",
        Tag.PREPOSITION: "of in on at to for from by with as into onto than about over under between through within "
        "without via per across against among around behind beyond during inside outside toward towards upon after "
        "before since until despite except throughout near along alongside unlike",
        Tag.CONJUNCTION: "and or but nor and/or",
        Tag.SUBORDINATOR: "if when whenever unless because although though while whereas whether where wherever",
        Tag.RELATIVE: "which who whom whose that what how why whatever whichever",
        Tag.AUXILIARY: " ".join(MODALS | COPULAS),
        Tag.NEGATION: "not never",
        Tag.BARE_VERB: "be",
        Tag.PARTICIPLE: "been being",
    }.items()
    for word in words.split()
}
_TAG_BY_WORD_CLASS = {
    channels.OTHER: Tag.ADVERB,
    channels.NOUN: Tag.NOUN,
    channels.ADJECTIVE: Tag.ADJECTIVE,
    channels.ADVERB: Tag.ADVERB,
    channels.BARE_VERB: Tag.BARE_VERB,
    channels.PARTICIPLE: Tag.PARTICIPLE,
    channels.FINITE_VERB: Tag.VERB,
    channels.MAIN_VERB: Tag.VERB,
}
_MONTH = (
    r"(?:January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(?:Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.)"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?(?:\ ?(?:[-–]|to|and)\ ?\d{1,2})?"
_MENU_ITEM = r"[A-Z][\w-]{1,30}+(?:\ [A-Z][\w-]{1,30}+){0,3}"
_TOKEN = re.compile(
    rf"""(?P<DATE>(?:{_DAY}\ {_MONTH}|{_MONTH}\ {_DAY}\b)(?:,?\ \d{{4}})?\b|{_MONTH}\ \d{{4}}\b)
    |(?P<NUMBER>[$£€]?\d[\d,.]{{0,12}}\ (?:[mb]|tr)illion\b)
    |(?P<PARENTHETICAL>(?<!\S)\((?:[^()]|\([^()]*\))*\))
    |(?P<NAME>(?:“[^“”]{{1,40}}”|(?<!\S)"[^"]{{1,60}}"|(?<=\ ){_MENU_ITEM}(?:\ >\ {_MENU_ITEM}){{1,5}}))
    |(?P<contraction>(?i:\w+n['’]t|cannot|\w+['’](?:re|ll|ve|m|d)|(?:it|that|there|he|she|what|who)['’]s)\b)
    |(?P<POSSESSIVE>(?<=\S)['’]s\b|(?<=s)['’](?!\w))
    |(?P<word>(?:[A-Za-z]\.){{2,}}|(?:Mrs?|Ms|Dr|St|Jr|Inc|Corp|Gov|Sen|Rep|No|etc|vs|[A-Z])\.(?=[\ ,])
       |(?:[$£€\#@]|(?<!\S)(?:--?|[./~]{{1,2}}))?\w(?:\w|[-–./:@=+&]+(?=\w)|(?<=\d),(?=\d{{3}})|['’](?!s\b)(?=\w))*
       (?:\([^()\s]*\)|[%\#°/]|\++)?)
    |(?P<COMMA>,)|(?P<BREAK>[;:—]|(?<=\ )(?:--?|–)(?=\ ))|(?P<SYMBOL>\S)""",
    re.VERBOSE,
)
_NUMBER = re.compile(
    r"[-$£€]?\d[\d,.–-]*%?|(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven"
    r"|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-\w+)?|hundred|thousand|[mb]illion)"
)
_IDENTIFIER = re.compile(r"^[-./~]|[_=(]|\w/\w+/|^[a-z].*\.[a-z]{2}|[a-z]\.(?!js$)[a-z]{2}")
_EXPANDED_SUFFIXES = {"re": "are", "ll": "will", "ve": "have", "m": "am", "d": "would", "s": "is"}
_NEGATED_AUXILIARIES = {"ca": "can", "wo": "will", "sha": "shall"}
_HAVE_AND_DO = frozenset("has have had do does did".split())
_TEMPORAL_PREPOSITIONS = frozenset("after before since until as once".split())
_CAPITALIZED_WORD = re.compile(r"[A-Z][a-z]+(?:-[a-z]+)*")
_CAPITALIZED_KEYWORDS = frozenset("MUST SHOULD MAY NEVER".split())
_BARE_VERB_TRIGGERS = MODALS | {"to", "not"}
_DEMONSTRATIVE_TRIGGER_TAGS = (Tag.PREPOSITION, Tag.BREAK, Tag.SUBORDINATOR)
_OBJECT_STARTS = frozenset("a an the your any all each it them".split())
# In these phrases, "over" is the particle of its verb, and does not mean "more than".
_PARTICLE_PHRASE = re.compile(
    r"hand(?:s|ed)? over .*|(?:carry|carrie[sd]|roll(?:s|ed)?) over (?:[$£€].*|.* (?:hour|day|week|credit)s?\b.*)"
)
_BOUNDARY = Token("", Tag.BREAK)
_LOOKAHEAD = 3
_CODE_MASK = "x"


def tokenize_sentence(
    text: str,
    code_spans: Sequence[tuple[int, int]],
    prediction: SentencePrediction,
    is_name: Callable[[Token, Token | None], bool],
) -> list[Token]:
    """Return the tagged tokens of a sentence, without its final punctuation.

    Args:
        text: The sentence, without markup.
        code_spans: The offsets of inline code in `text`.
        prediction: The networks' output for `text`.
        is_name: Decides whether a capitalized sentence-initial token is a name, from it and the next token.
    """
    tokens = list(_iter_tokens(text, code_spans, prediction))
    tokens = [token for token in tokens if token.text not in ".!…" or text[token.end :].strip('.!…"”') != ""]
    for token, next_token in zip(tokens, [*tokens[1:], None], strict=False):
        if token.tag is Tag.NAME and _is_initial(text, token.start) and _CAPITALIZED_WORD.fullmatch(token.text):
            is_imperative = is_verb(token.text) and next_token is not None and next_token.text in _OBJECT_STARTS
            token.tag = Tag.BARE_VERB if is_imperative else _get_open_class_tag(token.end, prediction)
            if token.tag not in VERB_TAGS | {Tag.ADVERB} and is_name(token, next_token):
                token.tag = Tag.NAME
            else:
                token.text = token.text.lower()
    _correct_tags(tokens)
    return tokens


def _iter_tokens(text: str, code_spans: Sequence[tuple[int, int]], prediction: SentencePrediction) -> Iterator[Token]:
    masked_text = text
    for start, end in code_spans:
        masked_text = masked_text[:start] + _CODE_MASK * (end - start) + masked_text[end:]
    code_starts = [start for start, _ in code_spans]
    word_starts = prediction.word_starts.tolist()
    word_classes = prediction.word_classes.tolist()
    previous_end = -1
    for match in _TOKEN.finditer(masked_text):
        start, end = match.span()
        token = Token(text[start:end], Tag.NOUN, start, end, is_attached=start == previous_end)
        if match.lastgroup == "contraction":
            yield from _expand_contraction(token)
        elif match.lastgroup == "NAME" and token.text[-2] == ",":  # The comma of `"Emma," a novel` is no part of it.
            yield Token(token.text[:-2] + token.text[-1], Tag.NAME, start, end, token.is_attached)
            yield Token(",", Tag.COMMA, end, end, is_attached=True)
        elif match.lastgroup != "word":
            token.tag = Tag[match.lastgroup or ""]
            yield token
        elif bisect_left(code_starts, start) < bisect_left(code_starts, end):
            token.tag = Tag.CODE
            yield token
        else:
            word_class = word_classes[bisect_left(word_starts, end) - 1]
            yield _tag_word(token, word_class, is_initial=_is_initial(text, start))
        previous_end = end


def _is_initial(text: str, offset: int) -> bool:
    """Return whether a sentence starts at `offset`: at the start of `text`, or after a colon or a quotation mark."""
    return offset == 0 or text.endswith((": ", "“", " — "), 0, offset)


def _get_open_class_tag(end: int, prediction: SentencePrediction) -> Tag:
    return _TAG_BY_WORD_CLASS[int(prediction.word_classes[prediction.word_starts.searchsorted(end) - 1])]


def _tag_word(token: Token, word_class: int, *, is_initial: bool) -> Token:
    word = token.text
    if (
        is_initial
        and word[1:] == word[1:].lower()
        and (word.lower() in _TAG_BY_WORD or _NUMBER.fullmatch(word.lower()))
    ):
        word = token.text = word.lower()
    token.is_main_verb = word_class == channels.MAIN_VERB
    if word in _CAPITALIZED_KEYWORDS:
        word = token.text = word.lower()
    if word in _TAG_BY_WORD:
        token.tag = _TAG_BY_WORD[word]
    elif _NUMBER.fullmatch(word):
        token.tag = Tag.NUMBER
    elif word.lower() in ("e.g.", "i.e.", "etc."):
        token.text = word.lower()
        token.tag = Tag.ADVERB
    elif _IDENTIFIER.search(word):
        token.tag = Tag.CODE
    elif not word.islower():
        token.tag = Tag.NAME
    else:
        token.tag = _TAG_BY_WORD_CLASS[word_class]
    return token


def _expand_contraction(token: Token) -> list[Token]:
    word = token.text.lower().replace("’", "'")
    if word == "cannot" or word.endswith("n't"):
        auxiliary = _NEGATED_AUXILIARIES.get(word[:-3], word[:-3])
        parts = [(auxiliary, Tag.AUXILIARY), ("not", Tag.NEGATION)]
    else:
        subject, _, suffix = word.partition("'")
        subject = "I" if subject == "i" else subject
        parts = [(subject, _TAG_BY_WORD.get(subject, Tag.NOUN)), (_EXPANDED_SUFFIXES[suffix], Tag.AUXILIARY)]
    return [Token(text, tag, token.start, token.end) for text, tag in parts]


def _correct_tags(tokens: list[Token]) -> None:
    """Resolve the tag of each word that has several, from its neighbours."""
    for index, token in enumerate(tokens):
        previous = tokens[index - 1] if index else _BOUNDARY
        following = tokens[index + 1 : index + 1 + _LOOKAHEAD]
        next_token = next((other for other in following if other.tag not in (Tag.ADVERB, Tag.NEGATION)), _BOUNDARY)
        if token.text in _HAVE_AND_DO and token.tag is not Tag.AUXILIARY:
            is_negated = bool(following) and following[0].text == "not"
            _tag_have_or_do(previous, token, next_token, is_negated=is_negated)
        elif token.text in _TEMPORAL_PREPOSITIONS and _starts_clause(tokens[index + 1 :]):
            token.tag = Tag.SUBORDINATOR
        elif token.text == "over" and _PARTICLE_PHRASE.fullmatch(join_tokens([previous, token, *following])):
            token.tag = Tag.ADVERB
        else:
            _correct_function_word(previous, token, next_token)
            _correct_content_word(previous, token, next_token)


def _tag_have_or_do(previous: Token, token: Token, next_token: Token, *, is_negated: bool) -> None:
    is_have = token.text.startswith("h")
    if previous.text in _BARE_VERB_TRIGGERS:
        token.tag = Tag.BARE_VERB
        return
    if is_have and next_token.tag is Tag.VERB:
        next_token.tag = Tag.PARTICIPLE
    complement_tag = Tag.PARTICIPLE if is_have else Tag.BARE_VERB
    token.tag = Tag.AUXILIARY if is_negated or next_token.tag is complement_tag else Tag.VERB


def _correct_function_word(previous: Token, token: Token, next_token: Token) -> None:
    word = token.text
    if word == "NOT" and previous.tag in FINITE_TAGS and next_token.tag in VERB_TAGS | {Tag.ADJECTIVE}:
        token.text = "not"
        token.tag = Tag.NEGATION
    elif word == "is" and token.start == previous.start and next_token.text in ("been", "got"):
        token.text = "has"  # It is the second half of "it's".
    elif word == "like" and previous.text not in ("would", "to", "not") and previous.tag is not Tag.PRONOUN:
        token.tag = Tag.PREPOSITION
    elif word == "that" and (
        previous.tag in _DEMONSTRATIVE_TRIGGER_TAGS or previous.text == "once" or not next_token.text
    ):
        token.tag = Tag.DETERMINER


def _correct_content_word(previous: Token, token: Token, next_token: Token) -> None:
    if token.tag is Tag.VERB and previous.text in _BARE_VERB_TRIGGERS:
        token.tag = Tag.BARE_VERB
    elif token.tag in VERB_TAGS and token.tag is not Tag.AUXILIARY and _is_attributive(previous, token, next_token):
        token.tag = Tag.ADJECTIVE if next_token.tag in NOMINAL_TAGS | {Tag.ADJECTIVE} else Tag.NOUN
    elif token.tag in (Tag.NOUN, Tag.ADJECTIVE) and previous.text == "by" and token.text.endswith("ing"):
        token.tag = Tag.PARTICIPLE
    elif token.tag is Tag.NOUN and previous.text in MODALS:
        token.tag = Tag.BARE_VERB


def _is_attributive(previous: Token, token: Token, next_token: Token) -> bool:
    """Return whether the verb form `token` is inside a noun phrase, as in "the cached file"."""
    if previous.tag is Tag.POSSESSIVE or previous.text in ("a", "an", "the", "its", "their", "your", "our", "every"):
        return True
    if token.tag is not Tag.PARTICIPLE or next_token.tag not in (Tag.NOUN, Tag.NAME, Tag.ADJECTIVE):
        return False
    if token.text.endswith("ing"):
        return previous.tag in (Tag.DETERMINER, Tag.NUMBER)
    return previous.tag in (Tag.PREPOSITION, Tag.DETERMINER, Tag.ADJECTIVE, Tag.VERB, Tag.BREAK, Tag.NUMBER)


def _starts_clause(tokens: Tokens) -> bool:
    """Return whether `tokens` start with a subject and a finite verb that is not the sentence's main verb."""
    for token in tokens:
        if token.tag in FINITE_TAGS:
            return token is not tokens[0] and not token.is_main_verb
        if token.tag in CLAUSE_OPENER_TAGS or token.tag in (Tag.COMMA, Tag.BREAK, Tag.CONJUNCTION):
            break
    return False
