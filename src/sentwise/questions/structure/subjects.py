"""Noun phrases for the subject of a table row, a key or a term."""

import re
from importlib.resources import files

from sentwise.facts.statements import Statement
from sentwise.facts.statements.goals import has_main_verb
from sentwise.facts.statements.pairs import PROPERTY_KEY
from sentwise.facts.statements.sections import is_identifier
from sentwise.facts.statements.verbs import find_base_form
from sentwise.questions.structure.wording import format_common_noun, get_head_noun, get_heading_title, is_plural

# Nouns that name a property of something, such as "price", as opposed to a thing that has properties.
_ATTRIBUTE_NOUNS = frozenset(files(__package__).joinpath("attribute_nouns.txt").read_text("utf-8").split())
_MAX_LABEL_WORD_COUNT = 14
_MAX_OWNER_WORD_COUNT = 4
# The types that follow a name, as in "the Team plan".
_APPOSITIVE_TYPE = re.compile(
    r"(?:plan|tier|edition|model|role|option|flag|parameter|argument|field|setting|property|attribute|"
    r"(?:environment )?variable|command|method|function|event|header|package|rule|mode|endpoint|class|hook|"
    r"instance type|operator|directive|plugin|extension|column|key)"
)
# The headers of a key column whose rows are properties, while the other columns are the things that have them.
_PROPERTY_TYPE = re.compile(
    r"(?i)(?:|feature|capability|capabilitie|specification|spec|characteristic|metric|aspect|benefit|criterion|"
    r"functionality|resource|limit|item|operation|action|permission)s?"
)
_GENERIC_HEADING = re.compile(
    r"(?i)(?:.* )?(?:overview|introduction|summary|detail|note|option|setting|parameter|argument|specification|"
    r"example|usage|feature|information|configuration|reference|propertie|requirement|limit|quota|description|"
    r"return|general|contact|default|value|attribute|field|api|readme|index|change|guide|support)s?"
)
_NON_NOUN_LABEL = re.compile(
    r"\A(?:when|where|what|why|how|who|if|is|can|has|does|use|in|on|for|with|at|by|from|to|per|it|this|there|you|we)\b|"
    r"(?:\A| )(?:\w+[^e]ed|\w+[ai]ble|short|long|old|new|good|bad|full|yes|no|it)\Z|\A\W*\w{1,2}\Z"
)
_OPTION_ALIAS_SEPARATOR = re.compile(r",\s*(?=-)|\s*\|\s*(?=-)|(?: or| /)? (?=-)")
_PARAMETER_LIST = re.compile(r"(?<=\w)\((?:.*\)(?: (?:->|→) .+)?|.{60,})\Z")  # A long list may be truncated.
_TYPE_SUFFIX = re.compile(
    r"(?i) \((?:(?:string|number|boolean|bool|object|function|array|int(?:eger)?|str|float|list|dict|class"
    r"|callable|default)\b.*|\w+(?:\.\w+)+)\)\Z| = \S+\Z"
)
_DECLARATION_KEYWORD = re.compile(
    r"\A(?:\w+ )?(?:abstract|async|static|class|(?:class|static)?method|function|attribute|property|exception) "
    r"(?=\w+[.(]|[A-Z]\w*\Z)"
)
_NUMBER = re.compile(r"\d[\d.x+–-]*")
_OPTION_NAME = re.compile(r"--?[\w?][\w.-]*")


def has_attribute_noun(label: str) -> bool:
    """Return whether the head noun of `label` names a property."""
    head = "" if label.lower().startswith("per ") else get_head_noun(label).lower()
    return head in _ATTRIBUTE_NOUNS or head.removesuffix("s") in _ATTRIBUTE_NOUNS


def is_usable_label(label: str) -> bool:
    """Return whether `label` is a short phrase, and not a sentence."""
    has_letter = any(map(str.isalnum, label))
    return (
        has_letter and len(label.split()) <= _MAX_LABEL_WORD_COUNT and not re.search(r"[;?!]|[.:] |\w\w[.:]\Z", label)
    )


def is_noun_phrase(label: str) -> bool:
    """Return whether `label` has no sign of being a clause, a verb phrase or an adjective."""
    words = label.lower().split()
    is_verb_phrase = len(words) > 1 and (find_base_form(words[0], "s") or words[1] in ("a", "an", "the", "it", "my"))
    return not (is_verb_phrase or has_main_verb(label) or _NON_NOUN_LABEL.search(label.lower()))


def is_code(statement: Statement, text: str) -> bool:
    """Return whether `text` is an identifier, or starts with code in `statement`."""
    start = statement.text.find(text)
    return is_identifier(text) or any(code_start == start for code_start, _ in statement.code_spans)


def is_transposed(statement: Statement) -> bool:
    """Return whether the row of a table cell is a property, and its column is the thing that has the property."""
    return bool(_PROPERTY_TYPE.fullmatch(statement.subject_type)) and not has_attribute_noun(statement.attribute)


def get_option_name(term: str) -> str | None:
    """Return the longest name of the command-line option `term`, such as "--all" for "-a, --all", or None."""
    names = [match[0] for alias in _OPTION_ALIAS_SEPARATOR.split(term) if (match := _OPTION_NAME.match(alias))]
    return max(names, key=len) if names and term.startswith("-") else None


def format_term(term: str) -> str:
    """Return `term` as a question names it: an option by its longest name, and a declaration by its name alone."""
    return get_option_name(term) or _PARAMETER_LIST.sub("()", _TYPE_SUFFIX.sub("", _DECLARATION_KEYWORD.sub("", term)))


def format_subject(statement: Statement) -> str | None:
    """Return the subject of a row or a definition as a noun phrase, or None if it is not one."""
    subject = format_term(statement.subject)
    subject_type = format_common_noun(statement.subject_type)
    if subject.lower() in ("description", "purpose", "summary"):
        return format_owner(statement)
    if not is_usable_label(subject) or has_main_verb(subject) or (" or " in subject and statement.code_spans):
        return None
    if _NUMBER.fullmatch(subject):
        return f"{subject_type} {subject}" if subject_type.replace(" ", "").isalpha() else None
    is_name = is_code(statement, subject) or subject.istitle() or " " not in subject
    is_bare_word = subject.islower() and subject.isalpha() and not has_attribute_noun(subject_type)
    has_appositive = _APPOSITIVE_TYPE.fullmatch(subject_type) or (is_bare_word and subject_type.isalpha())
    if is_name and has_appositive and subject_type not in subject.lower() and not is_plural(subject_type):
        return f"the {subject} {subject_type}"
    is_sentence_case = " " in subject and subject.split()[1].islower() and not is_code(statement, subject)
    return format_common_noun(subject) if is_sentence_case else subject


def format_owner(statement: Statement) -> str | None:
    """Return the thing that the keys of a section describe: the enclosing term, or a heading that names it."""
    owner = statement.term or get_heading_title(statement)
    term = format_term(owner)
    is_parameter = owner != statement.title and term.islower() and PROPERTY_KEY.match(f"{statement.subject}: ")
    if is_identifier(term) or (is_parameter and term.isalpha()):
        return term
    name, _, noun = owner.rpartition(" ")
    if name and " " not in name and _APPOSITIVE_TYPE.fullmatch(noun.lower()) and not has_attribute_noun(noun):
        return f"the {name} {noun.lower()}"
    words = owner.split()
    is_topic = (
        _GENERIC_HEADING.fullmatch(owner) or has_attribute_noun(owner) or (is_plural(owner) and not statement.term)
    )
    if not 0 < len(words) <= _MAX_OWNER_WORD_COUNT or is_topic or find_base_form(words[0], "ing"):
        return None
    is_repeated = owner.lower() in statement.subject.lower()
    return owner if is_usable_label(owner) and not is_repeated and not has_main_verb(owner) else None
