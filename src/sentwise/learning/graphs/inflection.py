"""Rule-based English inflection for graph phrases: articles, verb forms, and names for person placeholders."""

import random
import re
from collections.abc import Callable

_NAMES_BY_PRONOUN = {
    "he": "Omar Tom Daniel Kenji Luis Peter Ravi Sam Victor Hugo Ben Mark Ali Paul Leo Noah Ivan Jack David".split(),
    "she": "Maya Anna Priya Sara Elena Grace Nina Laura Mei Rosa Emma Julia Amy Kate Zoe Lucy Fatima Mary".split(),
}
_PRONOUNS = {"he": {"he": "he", "him": "him", "his": "his"}, "she": {"he": "she", "him": "her", "his": "her"}}
_PERSON_PLACEHOLDER = re.compile(
    r"\b(?:[Pp]erson ?(?P<variable>[XYZxyz])(?P<bare_possessive>s\b)?|(?P<bare_variable>[XYxy])(?![-\w]))"
    r"(?::(?P<pronoun>he|him)\b|(?P<possessive> ?['’]s\b))?"
)
_BLANK_PLACEHOLDER = re.compile(r"(\b(?:an?|the|every|another|this|that|some|all|no|[\w ]?'s) )?_{2,}")
_WORDS_WITHOUT_ARTICLE = frozenset(
    (
        "a an the this that these those some any no every each all many much more other others your my his her their "
        "our its one two three someone something somewhere anything anywhere everything everywhere nothing people men "
        "women children water air money food music milk paper wood metal plastic sand salt sugar rice bread butter "
        "cheese meat oil ice snow rain fire light heat energy information furniture work home outside inside space "
        "love fun time glass grass cotton steel gold silver coffee tea wine beer juice blood dirt dust hair soap "
        "flour nature"
    ).split()
)
_BASE_FORMS = {
    "is": "be", "are": "be", "was": "be", "were": "be", "has": "have", "had": "have", "does": "do", "did": "do",
    "goes": "go", "went": "go", "got": "get", "made": "make", "took": "take", "felt": "feel", "lost": "lose",
    "became": "become", "gave": "give", "ate": "eat", "saw": "see", "found": "find", "dies": "die", "lies": "lie",
}  # fmt: skip
_GERUND = re.compile(r"(?!\w*thing)\w*[aeiouy]\w*ing")
_SILENT_E = re.compile(r"^[^aeiou]*[aeiou][^aeiouwxy]$|(?:[cvzu]|[^aeiou]at|[aeiou]s|[^aeiourl]l|[^aeiou][iu][drn])$")
_LEADING_SUBJECT = re.compile(r"^(?:(?:person ?[xyz]|[xy]|he|she|they|you|i|people|others) )?", re.IGNORECASE)
_AUXILIARY_PREFIX = re.compile(r"^(?:(?:wants?|wanted|needs?|needed|has|have) (?=to ))?(?:to|will|would|might|can) ")


def is_plural(phrase: str) -> bool:
    """Return whether the head noun of `phrase` has a plural form."""
    noun = re.split(r" (?:of|for|in|on|to|with) ", phrase)[0]
    return bool(re.search(r"(?:[^sui']s|\bpeople|\b(?:wo)?men|children)$", noun))


def pluralize_verb(verb: str) -> str:
    """Return the form of `verb` that agrees with a plural subject."""
    return "are" if verb == "is" else format_verb_phrase(verb)


def format_noun_phrase(phrase: str) -> str:
    """Return `phrase` with an indefinite article if it is a singular count noun."""
    words = phrase.split()
    rejects_article = not _WORDS_WITHOUT_ARTICLE.isdisjoint((words[0], words[-1]))
    if is_plural(phrase) or phrase.endswith("ing") or not phrase[0].islower() or rejects_article:
        return phrase
    article = "an" if re.match(r"[aeio]|u(?!ni|s[aeu]|ti)|hour|honest", phrase) else "a"
    return f"{article} {phrase}"


def format_verb_phrase(phrase: str) -> str:
    """Return `phrase` without its subject and "to", and with its verb in the base form."""
    verb, space, remainder = _AUXILIARY_PREFIX.sub("", _strip_subject(phrase)).partition(" ")
    if verb in _BASE_FORMS:
        verb = _BASE_FORMS[verb]
    elif _GERUND.fullmatch(verb):
        stem = _SILENT_E.sub(r"\g<0>e", verb.removesuffix("ing"))
        verb = re.sub(r"([bdgmnprt])\1$", r"\1", stem)
    else:
        verb = re.sub(r"ies$", "y", verb)
        verb = re.sub(r"(?:(?<=ss)|(?<=ch)|(?<=sh)|(?<=x))es$|(?<=\w[^su'])s$", "", verb)
    return verb + space + remainder


def format_gerund_phrase(phrase: str) -> str:
    """Return `phrase` with its verb as a gerund, as in "swimming in a lake"."""
    if _GERUND.fullmatch(phrase.split()[0]):
        return _lowercase_initial(phrase)
    verb, space, remainder = format_verb_phrase(phrase).partition(" ")
    if re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", verb):
        verb += verb[-1]
    stem = re.sub(r"(?<=\w[^eoy])e$", "", re.sub(r"ie$", "y", verb))
    return stem + "ing" + space + remainder


def format_adjective_phrase(phrase: str) -> str:
    """Return `phrase` without its subject and any linking verb such as "feels" or "is"."""
    return re.sub(r"^(?:(?:will |to )?(?:feels?|felt|is|are|be) )", "", _strip_subject(phrase))


def format_clause(phrase: str) -> str:
    """Return `phrase` as a clause. An ATOMIC event without a subject, such as "get contract", gets PersonX."""
    first_word = phrase.split()[0]
    has_subject = (
        _PERSON_PLACEHOLDER.search(phrase)
        or first_word[0].isupper()
        or first_word in _WORDS_WITHOUT_ARTICLE
        or _LEADING_SUBJECT.sub("", phrase) != phrase
    )
    if has_subject:
        return _lowercase_initial(phrase)
    return phrase if re.match(r"(?:it|there|we|you)\b", phrase) else "PersonX " + _conjugate_third_person(phrase)


def _conjugate_third_person(phrase: str) -> str:
    verb, space, remainder = phrase.partition(" ")
    if not re.search(r"(?:[^s]s|ed|n't)$", verb) and verb not in _BASE_FORMS:
        ending = "es" if re.search(r"(?:s|sh|ch|x|o)$", verb) else "s"
        regular_form = re.sub(r"(?<=[^aeiou])y$", "ie", verb) + ending
        verb = {"be": "is", "have": "has"}.get(verb, regular_form)
    return verb + space + remainder


def _strip_subject(phrase: str) -> str:
    return _LEADING_SUBJECT.sub("", _lowercase_initial(phrase))


def _lowercase_initial(phrase: str) -> str:
    """Lowercase the first letter of `phrase`, unless it starts an acronym, a person placeholder or "I"."""
    return phrase[0].lower() + phrase[1:] if re.match(r"(?!Person ?[XYZ]|[IXY]\b)[A-Z](?![A-Z])", phrase) else phrase


# The forms that a template slot can request, as in [Y:verb].
PHRASE_FORMS: dict[str, Callable[[str], str]] = {
    "noun": format_noun_phrase,
    "verb": format_verb_phrase,
    "ing": format_gerund_phrase,
    "adjective": format_adjective_phrase,
    "clause": format_clause,
}


def replace_placeholders(text: str, rng: random.Random) -> str:
    """Replace ATOMIC's placeholders in `text`.

    "___" becomes "something" or "thing". PersonX, PersonY and PersonZ become names sampled with `rng`, or pronouns in
    later mentions that are possessive or annotated with `:he` or `:him`.
    """
    text = _BLANK_PLACEHOLDER.sub(_replace_blank, text).replace(" n't", "n't")
    if not re.search(r"\b[Pp]erson ?[XYZxyz]\b", text):
        return text
    x_gender, y_gender = rng.sample(list(_NAMES_BY_PRONOUN), 2)
    genders = {"X": x_gender, "Y": y_gender, "Z": x_gender}
    x_name, z_name = rng.sample(_NAMES_BY_PRONOUN[x_gender], 2)
    names = {"X": x_name, "Y": rng.choice(_NAMES_BY_PRONOUN[y_gender]), "Z": z_name}
    mentioned_variables = set()

    def replace_person(match: re.Match[str]) -> str:
        variable = (match["variable"] or match["bare_variable"]).upper()
        is_possessive = bool(match["bare_possessive"] or match["possessive"])
        if variable in mentioned_variables and (match["pronoun"] or is_possessive):
            return _PRONOUNS[genders[variable]][match["pronoun"] or "his"]
        mentioned_variables.add(variable)
        return f"{names[variable]}'s" if is_possessive else names[variable]

    return _PERSON_PLACEHOLDER.sub(replace_person, text)


def _replace_blank(match: re.Match[str]) -> str:
    determiner = match[1]
    return determiner.replace("an ", "a ") + "thing" if determiner else "something"
