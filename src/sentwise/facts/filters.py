"""Filters that decide which sentences and answers are suitable as training data."""

import re

MAX_SENTENCE_LENGTH = 1000

# Patterns that detect markup, lead-ins, references to the page and boilerplate in the lower-cased sentence. They are
# grouped by the offsets at which they can match, so that each is tried only at those offsets.
_SENTENCE_START_PATTERNS = (
    r"(?:so,? )?(?:in (?:this|that) case|for example, (?:if|given)|suppose|imagine)\b",
    r"here(?:['’]s| is| are| we)\b",
    r"\(?(?:see|refer to|check out|learn|click|visit|please|let['’]s|let us|(?:now|next),? we|we['’]ll)\b",
    r"copyright\b.*\d{4}",
    r"(?:last updated|last modified|powered by|built with|created using|skip to)\b",
)
_WORD_START_PATTERNS = (
    # Lead-ins and examples.
    r"(?:such as|like|is|are|by|with|using|to|and|or|then|write|example)$",
    r"as follows|like (?:this|so)\W*$|(?:shown|described|listed|given|seen?|explained) (?:above|below|here)",
    r"the (?:following|above|previous|next) (?:\w+ )?(?:example|code|snippet|command|step|table|list|section)",
    r"the following(?: is| are|\W*$)|(?:examples?|code|table|list|figure) (?:above|below)\b",
    r"(?:foo|baz|quux)\b",
    # References to the page itself.
    r"for (?:more|further|full|additional) (?:info|detail|example)|for details\b|see also\b|click here\b",
    r"this (?:page|section|chapter|guide|tutorial|example|post|manual)\b",
    r"(?:is|are) (?:described|documented|covered|discussed|explained) in\b",
    r"(?:section|chapter|table|figure|appendix|listing) [a-z]?\.?\d|as shown\b|this subsection\b",
    # Boilerplate.
    r"permission is (?:hereby granted|granted to (?:copy|make))",
    r"(?:site|website|we) uses? cookies|subscribe to our\b|edit this page",
)
_UNANCHORED_PATTERNS = (
    r"://|www\.|@(?<=\w@)\w+\.\w",
    r"`|\||\{[{%]|\}\}|%\}|\]\(|\*\*|</|/>|:::|\\[a-z]+\{",
    r"©|all rights reserved|provided .as is.",
)
_match_rejected_start = re.compile("|".join(_SENTENCE_START_PATTERNS)).match
_find_rejected_phrase = re.compile(rf"\b(?=[a-z])(?:{'|'.join(_WORD_START_PATTERNS)})").search
_find_rejected_substring = re.compile("|".join(_UNANCHORED_PATTERNS)).search
_find_rejected_ending = re.compile(r"[:?,;][\"”')]*$").search

FUNCTION_WORDS = frozenset(
    "a an the this that these those it its he him his she her they them their we us our you your i me my one ones "
    "is are was were be been being am do does did has have had will would can could may might must shall should "
    "of in on at to for from by with as into than then and or but if so also there here which who whom whose what "
    "when where while how why such some any all each both other others same more most very only just however".split()
)
_UNINFORMATIVE_WORDS = FUNCTION_WORDS | set(
    "not no yes example instance note thing things way ways case cases something anything used use using many several "
    "value values parameter parameters option options setting settings specific certain various different new "
    "often usually now currently first following above below".split()
)
_WORD_PATTERN = re.compile(r"\w+")


def is_self_contained(sentence: str) -> bool:
    """Return whether the plain-text `sentence` is usable out of context.

    It must not exceed `MAX_SENTENCE_LENGTH`, contain a URL, introduce a list or code, or refer to its page.
    """
    if len(sentence) > MAX_SENTENCE_LENGTH:
        return False
    text = sentence.lower()
    return not (
        _match_rejected_start(text)
        or _find_rejected_ending(text)
        or _find_rejected_substring(text)
        or _find_rejected_phrase(text)
    )


def is_informative_answer(answer: str) -> bool:
    """Return whether `answer` has a content word or is an acronym, and has balanced brackets and quotes."""
    is_acronym = answer.isupper() and len(answer) > 1
    if _UNINFORMATIVE_WORDS.issuperset(_WORD_PATTERN.findall(answer.lower())) and not is_acronym:
        return False
    is_balanced = all(answer.count(opening) == answer.count(closing) for opening, closing in ("()", "[]", "{}", "“”"))
    return is_balanced and answer.count('"') % 2 == 0


def normalize_answer_text(answer: str) -> str:
    """Return `answer` in lower case without a leading article: the substring that its cue must not contain."""
    return re.sub(r"^(?:an?|the) ", "", answer.lower())
