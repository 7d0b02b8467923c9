"""A lexicon of the English verbs that instructions use, which identifies imperatives and goals without a tagger."""

from importlib.resources import files

VERBS = frozenset(files(__package__).joinpath("verbs.txt").read_text("utf-8").split())
_BASE_FORM_BY_IRREGULAR_PARTICIPLE = dict(
    pair.split("/")
    for pair in "bound/bind built/build chosen/choose done/do found/find frozen/freeze given/give hidden/hide "
    "kept/keep made/make overridden/override overwritten/overwrite paid/pay put/put read/read rebuilt/rebuild "
    "reset/reset run/run seen/see sent/send set/set shown/show split/split taken/take undone/undo unset/unset "
    "written/write".split()
)
# The adverbs that may precede the verb of an imperative or a goal, besides those in "-ly".
_VERB_MODIFIERS = frozenset("also always first just never not only then now next please instead".split())


def is_verb(word: str) -> bool:
    """Return whether `word` is the base form of a verb. Matching ignores case and the prefix "re-"."""
    return word.lower().removeprefix("re-") in VERBS


def find_base_form(word: str, suffix: str) -> str | None:
    """Return the verb of which `word` is the inflection in `suffix` ("s", "ed" or "ing"), or None."""
    word = word.lower()
    if suffix == "ed" and word in _BASE_FORM_BY_IRREGULAR_PARTICIPLE:
        return _BASE_FORM_BY_IRREGULAR_PARTICIPLE[word]
    if not word.endswith(suffix):
        return None
    stem = word.removesuffix(suffix)
    if suffix == "s":
        candidates = [stem, stem.removesuffix("e"), stem.removesuffix("ie") + "y"]
    else:
        has_doubled_consonant = stem[-1:] == stem[-2:-1]
        candidates = [stem + "e", stem, stem[:-1] if has_doubled_consonant else stem.removesuffix("i") + "y"]
    return next((candidate for candidate in candidates if candidate in VERBS), None)


def find_initial_verb(phrase: str) -> str | None:
    """Return the base-form verb that starts `phrase`, after at most two adverbs, in lower case. Otherwise None."""
    for word in phrase.lower().split(maxsplit=3)[:3]:
        word = word.rstrip(",:.")
        if is_verb(word):
            return word
        if word not in _VERB_MODIFIERS and not word.endswith("ly"):
            break
    return None


def lowercase_initial(phrase: str) -> str:
    """Return `phrase` with a lower-case first letter, unless its first word has another capital, as in "GPU"."""
    first_word = phrase.partition(" ")[0]
    return phrase[:1].lower() + phrase[1:] if first_word[1:] == first_word[1:].lower() else phrase
