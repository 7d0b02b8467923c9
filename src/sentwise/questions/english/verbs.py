"""English verb inflection: do-support, and the third person singular."""

import re
from collections.abc import Callable
from pathlib import Path

from sentwise.facts.pointer import load_bundled_pointer

type VocabularyTest = Callable[[str], bool]

# "Have" as a main verb, as in "How many rooms does it have?"
HAVE_DO_SUPPORT = {"has": ("does", "have"), "have": ("do", "have"), "had": ("did", "have")}
_BASE_FORM_BY_IRREGULAR_PAST = {
    past: base_form
    for base_form, past in map(str.split, Path(__file__).with_name("irregular_verbs.txt").read_text().splitlines())
}
_VERB_PREFIX = re.compile(r"(?:\w+-|re|over|under|out|mis|with|fore|up|un|off|broad|pre|for)(?=\w{3})")
_IRREGULAR_SINGULARS = {"are": "is", "were": "was", "have": "has", "do": "does", "go": "goes"}
_BASE_FORM_ENDING = re.compile(r"(?:ss|us|eed|^embed|^bias|^alias)$")
_PAST_IN_EED = re.compile(r"(?:agreed|freed|guaranteed|decreed|refereed)$")
_SIBILANT_ENDING = re.compile(r"(?:ss|sh|ch|x|zz|o)$")
_DOUBLED_CONSONANT = re.compile(r"[^aeiou][aeiou]([bdgmnprtv])\1$|(?:qui(t|p)\2|[a-z]{2}[eo]ll)$")
# The ending of a stem that lost a silent "e" before "-ed", as in "stor(e)", "creat(e)" and "enabl(e)".
_SILENT_E_STEM = re.compile(
    r"^[^aeiou]*[aeiouy][^aeiouwxy]$|(?:[cvzu]|[^aeo]at|[^s]s|[^aeiourlw]l|[^aeiou][iu][dlrn]|[dr]g|[aeiou]g|[^aeo]ut)$"
)


def load_vocabulary_test(threads: int) -> VocabularyTest:
    """Return a test for the words that the bundled tokenizer has whole. `threads` selects the cached model."""
    tokenizer = load_bundled_pointer(threads).encoder.tokenizer
    return lambda word: tokenizer.token_to_id(word) is not None


def apply_do_support(verb: str, is_in_vocabulary: VocabularyTest, *, is_singular: bool = False) -> tuple[str, str]:
    """Return the auxiliary ("do", "does" or "did") and the base form of the finite, lower-case `verb`.

    Args:
        verb: The verb.
        is_in_vocabulary: Chooses among the candidate base forms. Spelling rules decide if it accepts none.
        is_singular: Whether the subject is third person singular, which makes a form such as "set" a past tense.
    """
    if verb in HAVE_DO_SUPPORT:
        return HAVE_DO_SUPPORT[verb]
    if base_form := _find_irregular_base_form(verb):
        return "do" if base_form == verb and not is_singular else "did", base_form
    if _PAST_IN_EED.search(verb):
        return "did", verb[:-1]
    if _BASE_FORM_ENDING.search(verb) or not verb.endswith(("ed", "s")):
        return "do", verb
    auxiliary = "did" if verb.endswith("ed") else "does"
    candidates = _list_base_forms(verb)
    return auxiliary, next(filter(is_in_vocabulary, candidates), candidates[0])


def is_past_tense(verb: str) -> bool:
    """Return whether the finite, lower-case `verb` is unambiguously in the past tense."""
    if verb in ("was", "were") or (verb.endswith("ed") and not _BASE_FORM_ENDING.search(verb)):
        return True
    return _find_irregular_base_form(verb) not in (None, verb)


def inflect_singular(verb: str) -> str:
    """Return the third person singular of a plural `verb`. A past tense other than "were" is unchanged."""
    if verb in _IRREGULAR_SINGULARS:
        return _IRREGULAR_SINGULARS[verb]
    if is_past_tense(verb) or (verb.endswith("s") and not _BASE_FORM_ENDING.search(verb)):
        return verb
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + "es" if verb.endswith("s") or _SIBILANT_ENDING.search(verb) else verb + "s"


def _find_irregular_base_form(verb: str) -> str | None:
    if verb in _BASE_FORM_BY_IRREGULAR_PAST:
        return _BASE_FORM_BY_IRREGULAR_PAST[verb]
    prefix = _VERB_PREFIX.match(verb)
    stem = verb[prefix.end() :] if prefix else ""
    # "Relay" and "overlay" are base forms.
    if prefix and stem != "lay" and stem in _BASE_FORM_BY_IRREGULAR_PAST:
        return prefix[0] + _BASE_FORM_BY_IRREGULAR_PAST[stem]
    return None


def _list_base_forms(verb: str) -> list[str]:
    """Return the possible base forms of a regular form in "-s" or "-ed", the most probable first."""
    stem = verb[:-2]
    if verb.endswith(("ied", "ies")):
        return [verb[:-1]] if len(stem) <= len("di") else [verb[:-3] + "y", verb[:-1]]
    if verb.endswith("s"):
        if not verb.endswith("es"):
            return [verb[:-1]]
        return [stem, verb[:-1]] if _SIBILANT_ENDING.search(stem) else [verb[:-1], stem]
    if _DOUBLED_CONSONANT.search(stem):
        return [stem, stem[:-1]] if stem.endswith("ll") else [stem[:-1], stem]
    return [stem + "e", stem] if _SILENT_E_STEM.search(stem) else [stem, stem + "e"]
