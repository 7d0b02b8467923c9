"""Recognition of the goal that an English sentence or heading states, and of the action that achieves it."""

import re
from typing import NamedTuple

from sentwise.facts.statements.mapped_text import MappedText
from sentwise.facts.statements.verbs import find_base_form, find_initial_verb, is_verb, lowercase_initial

_MAX_SENTENCE_LENGTH = 500
_CONNECTIVE = (
    r"(?:(?:alternatively|additionally|also|finally|first|for example|however|instead|next|now|optionally|or|"
    r"similarly|then|note|tip|lastly|likewise|once installed|after \w+ing(?: [\w`]+)?,)[,:]? )?"
    r"(?:(?P<condition>(?:on|for(?! more| further| example| instance| details)|when|if(?! you (?:want|need|wish) to))"
    r" [^,;]+), )??"
)
_MODAL = (
    r"(?:(?:you|users|we|one) (?:can|may|must|should|need to|will need to|have to|could|would)|you['’]ll need to|"
    r"it(?: is|['’]s) (?:recommended|necessary|best|enough|sufficient) to) "
)
_ADVERB = r"(?:(?:also|simply|just|then|now|easily|instead|either|always|first|please) )?"
_PURPOSE = r"(?:(?:in order )?to|if you(?: only| just| also)?(?: want| need| wish| would like|['’]d like) to)"
_TOOL = r"(?:the |an? )?`+(?: [\w-]+){0,3}?"
# The start of an action that follows its goal with no comma, as in "To rename a page add a title".
_ACTION_START = r"(?:add|use|run|set|pass|call|put|create|edit|modify|specify|supply|execute|invoke) (?:an?|the) "
_NO_VERB_TRIGGER = r"(?<! and)(?<! or)(?<! to)(?<! you)(?<! that)(?<! then)(?<! not)(?<! can)(?<!ly)"
# After these words, "type" and "use" are nouns.
_NO_NOUN_TRIGGER = r"(?<! for)(?<! of)(?<! with)(?<! the)(?<! an)(?<! a)"
# The verbs whose object is the means, so that a sentence that starts with one does not state a goal.
_MEANS_VERBS = frozenset(
    "use run pass call type enter execute invoke specify provide supply try press click tap choose select see do "
    "add set include give hold".split()
)
# The verbs whose object is a gerund, so that "using" after one is no preposition, as in "avoid using `eval`".
_GERUND_VERBS = "avoid consider stop start begin keep continue try prefer risk quit".split()
_NOT_AFTER_GERUND_VERB = "".join(rf"(?<!\b{verb})" for verb in _GERUND_VERBS)
_SENTENCE_PATTERNS = tuple(
    re.compile(_CONNECTIVE + pattern + r"[.:!]?", re.IGNORECASE)
    for pattern in (
        rf"{_PURPOSE} (?P<goal>[^;]+?),? {_MODAL}{_ADVERB}(?P<action>.+?)",
        rf"{_PURPOSE} (?P<goal>[^;]+?), we (?:recommend|suggest) (?P<means>[a-z]+ing [^;]+?)",
        rf"{_PURPOSE} (?P<goal>[^;]+?), {_ADVERB}(?P<action>(?!and |or )[a-z]+\b(?!,).*?)",
        rf"{_PURPOSE} (?P<goal>[^,;]+?){_NO_NOUN_TRIGGER}:? {_ADVERB}(?P<action>(?:run|use|type|pass) (?:the )?`.*?)",
        rf"{_PURPOSE} (?P<goal>\S+ [^,;]+?){_NO_VERB_TRIGGER} {_ADVERB}(?P<action>{_ACTION_START}[^,;]+?)",
        rf"{_PURPOSE} (?P<goal>[^,;]+?): (?P<tool>`+)",
        rf"(?:{_MODAL})?{_ADVERB}(?P<action>(?:{'|'.join(sorted(_MEANS_VERBS - {'see', 'do'}))}) [^,;]+?) "
        rf"{_PURPOSE} (?P<goal>(?P<verb>[a-z-]+) [^;]+?)",
        rf"(?P<tool>{_TOOL}) (?:(?:can|may) (?:also )?be (?:used|passed|provided|set) to|allows you to|lets you) "
        r"(?P<goal>[^;]+?)",
        rf"{_MODAL}(?:only )?{_ADVERB}(?P<goal>[^,;]+?){_NOT_AFTER_GERUND_VERB} "
        r"(?:with|using|via|through|by (?:using|running|calling|passing)) "
        rf"(?P<tool>{_TOOL}(?: or {_TOOL})?)",
        rf"{_MODAL}(?:only )?{_ADVERB}(?P<goal>[^,;]+?) (?P<means>by [a-z]+ing [^;]+?)",
        r"(?P<object>[^,;]+?) (?:can|may) (?:also )?be (?P<participle>[a-z]+)(?P<particle> (?:on|off|up))? "
        rf"(?:with|using|via|through|by (?:using|running|calling|passing)) (?P<tool>{_TOOL}(?: or {_TOOL})?)",
        r"(?P<object>[^,;]+?) (?:can|may) (?:also )?be (?P<participle>[a-z]+)(?P<particle> (?:on|off|up))? "
        r"(?P<means>by [a-z]+ing [^;]+?)",
    )
)
# Every sentence pattern needs one of these words.
_find_instruction_word = re.compile(r"\b(?:[Tt]o|can|may|must|should|could|lets)\b").search
# The words by which a lead-in refers to the code or steps after it.
_FORWARD_REFERENCE = (
    r"(?:,? (?:as follows|like (?:this|so)|as shown (?:below|here)|"
    r"(?:with|using|via|by (?:running|using|typing|calling|issuing|executing|entering|adding|writing|setting))"
    r"(?: (?:the following|this|these)(?: \w+){0,2})?|(?:just |simply )?(?:run|use|type|do|execute)))?(?:, e\.g\.)?"
)
_LEAD_IN_PATTERNS = tuple(
    re.compile(_CONNECTIVE + pattern + _FORWARD_REFERENCE + r"[.:]?", re.IGNORECASE)
    for pattern in (
        rf"(?:{_PURPOSE}|here(?:['’]s| is) how (?:to|you can)) (?P<goal>[^;]+?)",
        r"(?:the following|this|these)(?: \w+){1,2} (?:shows?|demonstrates?|explains?) how to (?P<goal>[^;]+?)",
        r"(?:follow|complete|perform|take) (?:these|the following) \w+ to (?P<goal>[^;]+?)",
        r"[^,;]+ (?:(?:provides|offers|includes) an? [^,;]+?|can be used) to (?P<goal>[^,;]+?)",
        r"(?:the following|this) (?:\w+ )?(?:command|example(?! shows| illustrates| demonstrates)) "
        r"(?P<third_person>[a-z]+s) (?P<goal>[^,;]+?)",
    )
)
_IMPERATIVE_LEAD_IN = re.compile(
    rf"{_CONNECTIVE}(?:{_MODAL})?{_ADVERB}(?P<goal>[^,;]+?){_FORWARD_REFERENCE}:", re.IGNORECASE
)
# The action in such a sentence is only the first step to its goal.
_PREREQUISITE = re.compile(r"[\w`], first,? |\b(?:it|them) first[.:]?\Z")
_HEADING_PREFIX = re.compile(r"(?i)(?:how to|to) ")
_VERB_BY_NOUN = {"installation": "install", "uninstallation": "uninstall", "removal": "remove"}
# A clause after a goal that is no part of it.
_GOAL_SUFFIX = re.compile(
    r",? (?:e\.g\.|i\.e\.|for example|such as|as in|as (?:shown|described))|"
    r", (?:or|and (?:you|we|`+)) | or (?:you|your|if) |,(?! (?:and|or)\b| \S+(?: \S+)?(?:,| and | or )|\d)|"
    r" by (?=\w+ing )| as(?: \w+ as)?\Z| (?:you|we) (?:will |just )?need (?:an?|the|to)\b"
)
_EMPTY_CONDITION = re.compile(r"(?i)|if (?:you (?:prefer|like|want|wish)|needed|necessary|desired)|for convenience")
_INCOMPLETE_GOAL_ENDINGS = (" from", " to", " of", " the", " a", " and", " but", " like")
_COORDINATED_VERB = re.compile(r"(?<= and )[a-z]+s(?= (?:an?|the|all|it|them)\b)")
_CONNECTIVE_ADVERB = re.compile(r"\A(?:instead|also) | (?:instead|just|simply)\Z")
_FINITE_VERB = re.compile(r"\b(?:is|are|was|were|will|can|may|must|has|does|should|could|would|won['’]t)\b")
# A noun phrase that starts like a verb, and its finite verb, as in "route names are".
_CLAUSE_START = re.compile(r"(?!make sure|ensure|check)\w+ (?:[a-z]+ )?(?:is|are|was|were|will|can)\b")
_RELATIVE_CLAUSE = re.compile(r"\b(?:that|which|when|where|if|whether|how|what|while|you|who|unless|after|before)\b")
_COMPOUND_NOUN = re.compile(r"\S+ (?:of|command|option|flag|script|function|mode|step)\b(?! \w+s\Z)")
# An action after which "to" belongs to a verb or a noun, as in "specify a file to load", and states no purpose.
_INCOMPLETE_ACTION = re.compile(
    r"(?i)\b(?:wants?|needs?|wish|have|has|able|used|us|you|how|ways?|them|ability|permission)\Z|"
    r"\A(?:specify|provide|choose|select|give|supply|try|include|set) [^`]*[a-z]\Z(?<!button)"
)
_DETERMINER = re.compile(r"(?:an?|the|all|your|multiple|from|with|to|in|on|up|for)\b")
# Gerunds that name a topic, such as "Getting started", and verbs that refer to other documentation.
_NON_GOAL_VERBS = frozenset("learn see work understand contribute do go let".split())


class Goal(NamedTuple):
    """A goal.

    Attributes:
        phrase: The goal as a verb phrase, such as "clear the cache".
        action: The words of the same sentence that say how to achieve it, if any.
    """

    phrase: str
    action: MappedText | None = None


def has_main_verb(phrase: str) -> bool:
    """Return whether `phrase` has an auxiliary or a form of "be" outside a subordinate clause."""
    return bool(_FINITE_VERB.search(_RELATIVE_CLAUSE.split(phrase, maxsplit=1)[0]))


def find_instruction(sentence: MappedText) -> Goal | None:
    """Return the goal and the action of a sentence such as "To clear the cache, run `acme clean`", or None."""
    masked = sentence.mask_code()
    if len(masked) > _MAX_SENTENCE_LENGTH or _PREREQUISITE.search(masked):
        return None
    for pattern in _SENTENCE_PATTERNS if _find_instruction_word(masked) else ():
        if (match := pattern.fullmatch(masked)) and (goal := _build_goal(sentence, match)):
            return goal._replace(phrase=_append_condition(goal.phrase, sentence, match))
    return None


def find_lead_in_goal(sentence: MappedText) -> str | None:
    """Return the goal of the code or steps that `sentence` introduces, or None."""
    if goal := find_instruction(sentence):
        return goal.phrase
    masked = sentence.mask_code()
    if len(masked) > _MAX_SENTENCE_LENGTH or _PREREQUISITE.search(masked):
        return None
    for pattern in _LEAD_IN_PATTERNS:
        if (match := pattern.fullmatch(masked)) and (phrase := _extract_phrase(sentence, match)):
            return _append_condition(phrase, sentence, match)
    match = _IMPERATIVE_LEAD_IN.fullmatch(masked)
    phrase = match and _extract_phrase(sentence, match)
    if not match or not phrase or " " not in phrase or not is_imperative(phrase) or masked.startswith(("Or", "or")):
        return None
    if " and then " in match["goal"] and " and then " not in phrase:  # The code is the omitted step.
        return None
    verb, _, complement = phrase.partition(" ")
    has_own_object = complement.startswith(("a ", "an ", "up ")) or (verb in ("add", "set") and "`" not in masked)
    is_means = verb in _MEANS_VERBS and not has_own_object
    return None if is_means else _append_condition(phrase, sentence, match)


def find_heading_goal(title: str) -> str | None:
    """Return the goal in a heading such as "Installing plugins", "To add a user" or "Reset your password"."""
    prefix = _HEADING_PREFIX.match(title)
    phrase = _remove_title_case(title[prefix.end() if prefix else 0 :].rstrip(":."))
    first_word, space, complement = phrase.partition(" ")
    if not complement and first_word in _VERB_BY_NOUN:
        return _VERB_BY_NOUN[first_word]
    if is_verb(first_word):
        is_goal = prefix or _DETERMINER.match(complement) or first_word in _VERB_BY_NOUN.values()
        verb = first_word if is_goal else None
    else:
        verb = find_base_form(first_word, "ing")
    if verb is None or verb in _NON_GOAL_VERBS or has_main_verb(complement) or complement.startswith("and "):
        return None
    return verb + space + complement


def find_description_goal(description: str) -> str | None:
    """Return the goal in a `description` of a command, such as "Lists the users" or "List the users", or None."""
    first_word, space, complement = description.partition(" ")
    goal = lowercase_initial((find_base_form(first_word, "s") or first_word) + space + complement)
    return goal if complement and is_imperative(goal) else None


def is_imperative(phrase: str) -> bool:
    """Return whether `phrase` starts with a verb that is not a noun in its subject, as in "Build files are ..."."""
    return find_initial_verb(phrase) is not None and not has_main_verb(phrase) and not _COMPOUND_NOUN.match(phrase)


def _remove_title_case(title: str) -> str:
    """Return `title` with a lower-case initial, and with other initials too if every long word has a capital."""
    words = title.split()
    long_words = [word for word in words[1:] if len(word) > len("with")]
    has_capital_article = any(word in ("A", "An", "The", "Your") for word in words[1:])
    if has_capital_article or (len(long_words) > 1 and all(word[0].isupper() for word in long_words)):
        return " ".join(map(lowercase_initial, words))
    return lowercase_initial(title)


def _append_condition(phrase: str, sentence: MappedText, match: re.Match[str]) -> str:
    """Return the goal `phrase`, followed by the condition that starts `sentence`, if any."""
    condition = sentence.text[slice(*match.span("condition"))] if match["condition"] else ""
    return phrase if _EMPTY_CONDITION.fullmatch(condition) else f"{phrase} {lowercase_initial(condition)}"


def _build_goal(sentence: MappedText, match: re.Match[str]) -> Goal | None:
    groups = match.groupdict()
    group_name = next(name for name in ("action", "tool", "means") if groups.get(name))
    action = sentence.slice_text(*match.span(group_name))
    if group_name == "action" and (not find_initial_verb(groups["action"]) or _CLAUSE_START.match(groups["action"])):
        return None
    if "verb" in groups and (not is_imperative(groups["action"]) or _INCOMPLETE_ACTION.search(groups["action"])):
        return None
    if groups.get("goal", "").endswith((" so", " so that")):  # What follows is a result, and no action.
        return None
    phrase = _extract_phrase(sentence, match)
    return Goal(phrase, action) if phrase else None


def _uninflect_verb(match: re.Match[str]) -> str:
    return find_base_form(match[0], "s") or match[0]


def _extract_phrase(sentence: MappedText, match: re.Match[str]) -> str | None:
    """Return the verb phrase in the groups of `match`, which was applied to the masked `sentence`."""
    groups = match.groupdict()
    if "participle" in groups:
        verb = find_base_form(groups["participle"], "ed")
        noun_phrase = sentence.text[slice(*match.span("object"))]
        if verb in (None, "do") or has_main_verb(groups["object"]) or _RELATIVE_CLAUSE.match(groups["object"].lower()):
            return None
        is_name = groups["object"].startswith("`")
        return f"{verb}{groups['particle'] or ''} {noun_phrase if is_name else lowercase_initial(noun_phrase)}"
    start, end = match.span("goal")
    if suffix := _GOAL_SUFFIX.search(groups["goal"]):
        end = start + suffix.start()
    phrase = lowercase_initial(sentence.text[start:end].rstrip(" ,:(-–—"))
    if "third_person" in groups:
        complement = _COORDINATED_VERB.sub(_uninflect_verb, sentence.text[start:end])
        phrase = f"{find_base_form(groups['third_person'], 's')} {complement}"
    phrase = _CONNECTIVE_ADVERB.sub("", phrase)
    verb = None if phrase.endswith(_INCOMPLETE_GOAL_ENDINGS) else find_initial_verb(phrase)
    return phrase if verb and not has_main_verb(match.string[start:end]) else None
