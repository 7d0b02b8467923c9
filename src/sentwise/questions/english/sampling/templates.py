"""The question template for one answer: its question words, the valid ends of its cue, and a quality score."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate

from sentwise.facts.channels import ADJECTIVE, ADVERB, BARE_VERB, FINITE_VERB, NOUN, OTHER, PARTICIPLE, QUESTION_WORDS
from sentwise.questions.answers import Answer
from sentwise.questions.english.sampling.syntax import ARTICLES, CONNECTIVES, PREPOSITIONS, SentenceSyntax

_NUMBER = (
    r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty|half|dozen|hundred|thousand)"
)
# Each of these question words is valid only for an answer that matches its pattern.
_ANSWER_PATTERNS = {
    question_word: re.compile(pattern)
    for question_word, pattern in {
        "How many": rf"(?i:{_NUMBER})",
        "How much": rf"(?i:{_NUMBER})",
        "How long": r"second|minute|hour|day|week|month|year|decade|centur|\d",
        "What year": r"^\d{3,4}\b",
        "What percentage": r"%|per ?cent",
        "When": r"\d|^(?i:when|after|before|during|once|until|if)\b|centur|\b(?:War|Age|era|period|\w+(?:ber|uary))\b",
        "Who": r"\b[A-Z][a-z]|(?:ers?|ors?|ists?|ans?|ents?|ants?|men|people|children|ies)$",
        "Why": r"^(?i:to|because|for|so|due|in order)\b",
        "How": r"^(?i:by|with|through|via|using|as)\b|ly$|^\w+ing\b",
    }.items()
}
_DETERMINER_QUESTION_WORDS = ("What", "Which", "Whose", "How many", "How much", "What type of")
_QUESTION_WORDS_REQUIRING_NOUN = ("Which", "Whose", "What type of")
ADVERBIAL_QUESTION_WORDS = ("When", "Where", "Why", "How", "How long")
_QUESTION_WORD_BY_FIRST_WORD = {
    first_word: question_word
    for question_word, first_words in {
        "When": "when after before during once until if whenever",
        "Where": "in at on under within inside from into",
        "Why": "because so due",
        "How": "by with via through using",
    }.items()
    for first_word in first_words.split()
}
_CLAUSE_INTRODUCERS = CONNECTIVES - {"and", "or"}
_CONTEXT_DEPENDENT_SUBJECTS = frozenset("it this that these those they there such i we".split())
_CONVERSATIONAL_WORDS = frozenset(
    "i we our us you you’ll you'll you’re you're want just quite really above below here".split()
)
# A symbol between words that a cue would omit, such as "=" or "+".
_OMITTED_SYMBOL = re.compile(r"""[^ ,.;()"“”'‘’!]""")

# A question word is a candidate if its logit is within this margin of the maximum.
_QUESTION_WORD_LOGIT_MARGIN = 1.5
_QUESTION_WORD_TEMPERATURE = 0.5
_MAX_TRAILING_NOUN_WORDS = 3
_MAX_VERB_TO_ANSWER_DISTANCE = 6
# The search for cue ends stops at the first valid end more than this many words after the minimum end.
_MAX_EXTRA_CUE_WORDS = 10
_MAX_UNPENALIZED_CUE_WORDS = 18
# Each content word before a cue end adds `scale * (repeat logit + bias)` to the logit of that end.
_END_LOGIT_SCALE = 0.35
_END_LOGIT_BIAS = 0.7
_END_AT_BREAK_LOGIT_BONUS = 1.0


class QuestionTemplate:
    """The choices from which cues for one answer are sampled. Indices refer to `syntax.words`.

    Args:
        syntax: The parse of the sentence.
        answer: The answer.
        question_word_logits: The answer's logit for each of `QUESTION_WORDS`.
        repeat_logits: For each word, the log-odds that a question on the answer repeats it.

    Attributes:
        answer_start: The index of the answer's first word, or of the article before it.
        answer_end: The index after the answer's last word.
        clause: The main clause that contains the answer.
        trailing_noun_count: The number of words of the answer's noun phrase that follow the answer. It is 2 for the
            answer "240" in "240 paying passengers".
        question_words: The candidate question words.
        cumulative_question_word_weights: Their cumulative sampling weights.
        cue_ends: The gaps at which a cue may end.
        cumulative_end_weights: Their cumulative sampling weights.
        allows_fronting: Whether the question word may move to the start of the cue.
        quality_score: From 0 to 1. It is lower if the questions are likely to be unnatural.
    """

    def __init__(
        self,
        syntax: SentenceSyntax,
        answer: Answer,
        question_word_logits: Sequence[float],
        repeat_logits: Sequence[float],
    ) -> None:
        self.syntax = syntax
        self.answer = answer
        self.repeat_logits = repeat_logits
        # `_span_start` excludes the preceding article that `answer_start` includes.
        self._span_start, self.answer_end = syntax.get_word_range(answer.start, answer.end)
        start = self._span_start
        follows_article = start > 0 and syntax.lowercase_words[start - 1] in ARTICLES and not syntax.has_break[start]
        self.answer_start = start - 1 if follows_article else start
        self._first_word_index = min(start, len(syntax.words) - 1)
        self._first_word = syntax.lowercase_words[self._first_word_index]
        self.clause = syntax.find_clause(self.answer_start)
        self.trailing_noun_count = self._count_trailing_noun_words()
        self._has_trailing_noun = self.trailing_noun_count > 0
        weight_by_question_word = self._compute_question_word_weights(question_word_logits)
        self.question_words = list(weight_by_question_word)
        self.cumulative_question_word_weights = list(accumulate(weight_by_question_word.values()))
        self.cue_ends, self.cumulative_end_weights = self._find_cue_ends()
        self.allows_fronting = self._is_fronting_valid()
        self.quality_score = self._compute_quality_score()

    def _count_trailing_noun_words(self) -> int:
        syntax = self.syntax
        word_count = 0
        for index in range(self.answer_end, min(self.answer_end + _MAX_TRAILING_NOUN_WORDS, len(syntax.words))):
            if syntax.has_break[index] or syntax.word_classes[index] not in (NOUN, ADJECTIVE):
                break
            if syntax.word_classes[index] == NOUN:
                word_count = index + 1 - self.answer_end
        return word_count

    def _compute_question_word_weights(self, logits: Sequence[float]) -> dict[str, float]:
        max_logit = max(logits)
        min_logit = max_logit - _QUESTION_WORD_LOGIT_MARGIN
        weights = {
            question_word: math.exp((logit - max_logit) / _QUESTION_WORD_TEMPERATURE)
            for question_word, logit in zip(QUESTION_WORDS, logits, strict=True)
            if question_word == "What" or (logit > min_logit and self._is_valid_question_word(question_word))
        }
        implied_question_word = _QUESTION_WORD_BY_FIRST_WORD.get(self._first_word)
        if implied_question_word and not any(
            word in ADVERBIAL_QUESTION_WORDS or word == "What year" for word in weights
        ):
            return {implied_question_word: 1.0}
        if implied_question_word or (self._first_word == "to" and self._span_start < self.clause.subject):
            del weights["What"]
            return weights or {"Why": 1.0}
        return weights

    def _is_valid_question_word(self, question_word: str) -> bool:
        if self._has_trailing_noun:
            if question_word not in _DETERMINER_QUESTION_WORDS:
                return False
        elif question_word in _QUESTION_WORDS_REQUIRING_NOUN or (
            question_word == "How many" and " " in self.answer.text
        ):
            return False
        pattern = _ANSWER_PATTERNS.get(question_word)
        return pattern is None or pattern.search(self.answer.text) is not None

    def _find_cue_ends(self) -> tuple[list[int], list[float]]:
        """Return the gaps at which a cue may end, with cumulative weights from the preceding words' repeat logits."""
        syntax = self.syntax
        word_count = len(syntax.words)
        min_end = max(self.answer_end + self.trailing_noun_count, self.clause.verb + 2)
        ends = []
        weights = []
        logit = 0.0
        is_verb_pending = False  # True from the start of a subordinate clause until its verb.
        for gap in range(self.clause.subject, word_count + 1):
            if gap == word_count or (gap >= min_end and not is_verb_pending and self._is_phrase_boundary(gap)):
                ends.append(gap)
                weights.append(math.exp(logit + _END_AT_BREAK_LOGIT_BONUS if syntax.has_break[gap] else logit))
                if gap == word_count or gap > min_end + _MAX_EXTRA_CUE_WORDS or syntax.gaps[gap].endswith(("; ", ": ")):
                    break
            if syntax.is_parenthesized[gap]:
                continue
            if gap >= self.answer_end and syntax.is_content[gap]:
                logit += _END_LOGIT_SCALE * (self.repeat_logits[gap] + _END_LOGIT_BIAS)
            is_verb_pending = syntax.lowercase_words[gap] in _CLAUSE_INTRODUCERS or (
                is_verb_pending and syntax.word_classes[gap] < PARTICIPLE
            )
        return ends, list(accumulate(weights))

    def _is_phrase_boundary(self, gap: int) -> bool:
        """Return whether `gap` is between the answer or a noun and a phrase break, preposition or connective."""
        syntax = self.syntax
        next_word = syntax.lowercase_words[gap]
        return (
            (gap == self.answer_end or syntax.word_classes[gap - 1] == NOUN)
            and not (syntax.is_parenthesized[gap] and syntax.is_parenthesized[gap - 1])
            and (syntax.has_break[gap] or next_word in PREPOSITIONS or next_word in CONNECTIVES)
        )

    def _is_fronting_valid(self) -> bool:
        """Return whether the answer is an argument shortly after the verb of a simple clause."""
        syntax = self.syntax
        words = syntax.lowercase_words
        classes = syntax.word_classes
        start = self.answer_start
        _, subject, verb = self.clause
        return (
            subject < verb < start <= verb + _MAX_VERB_TO_ANSWER_DISTANCE
            and classes[self._first_word_index] not in (BARE_VERB, ADVERB)
            and (classes[start - 1] != NOUN or self._first_word in _QUESTION_WORD_BY_FIRST_WORD)
            and max(classes[verb + 1 : start], default=OTHER) < FINITE_VERB
            and (self._has_trailing_noun or self.answer_end in self.cue_ends or words[self.answer_end] == "to")
            and not any(syntax.has_break[i] or words[i] in CONNECTIVES for i in range(subject + 1, start))
            and words[subject] not in CONNECTIVES
            and words[subject] not in PREPOSITIONS
            and not syntax.is_parenthesized[start]
        )

    def _compute_quality_score(self) -> float:
        """Return 1 for a complete noun phrase in a simple clause, multiplied by a penalty factor for each defect."""
        syntax = self.syntax
        words = syntax.lowercase_words
        classes = syntax.word_classes
        has_break = syntax.has_break
        start = self.answer_start
        end = self.answer_end
        clause_start, subject, verb = self.clause
        cue_end = self.cue_ends[0]
        answer_classes = classes[self._span_start : end] or [OTHER]
        first_class = answer_classes[0]
        previous_class = classes[start - 1] if start > clause_start and not has_break[start] else OTHER
        previous_word = words[start - 1] if start > 0 else None
        next_word = words[end] if end < len(words) else None
        starts_with_article = self._first_word in ARTICLES
        is_adverbial = self._first_word in _QUESTION_WORD_BY_FIRST_WORD or self._first_word == "to"
        precedes_participle = next_word is not None and classes[end] == PARTICIPLE and not has_break[end]
        penalties = [
            # The clause has no subject or no verb.
            (verb <= subject, 0.15),
            # The answer is a clause.
            (max(answer_classes) >= FINITE_VERB and not is_adverbial and first_class < FINITE_VERB, 0.4),
            # The answer is a verb phrase.
            (start <= verb < end or first_class in (BARE_VERB, FINITE_VERB), 0.2),
            # The answer starts with an adverb or a participle.
            (first_class in (ADVERB, PARTICIPLE) and start == self._span_start, 0.4),
            # The answer has no head noun.
            (answer_classes[-1] != NOUN and not self._has_trailing_noun, 0.5),
            # The answer is only the start of a noun phrase, and is not a number.
            (self._has_trailing_noun and not _ANSWER_PATTERNS["How many"].search(self.answer.text), 0.5),
            # The answer is only the end of a noun phrase.
            (previous_class in (NOUN, ADJECTIVE) and not is_adverbial, 0.3),
            # The answer is one conjunct, or lacks its "of" complement.
            (next_word in ("and", "or", "of") or previous_word in ("and", "or"), 0.4),
            # The answer is short, and a participle modifies it.
            (len(answer_classes) <= 2 and precedes_participle, 0.6),
            # The answer starts with a function word other than an article.
            (not starts_with_article and not syntax.is_content[self._first_word_index] and not is_adverbial, 0.5),
            # The answer is parenthetical or follows punctuation.
            (syntax.is_parenthesized[self._first_word_index] or (start > subject and has_break[start]), 0.3),
            # The answer is in an introductory phrase.
            (start < subject, 0.3),
            # The answer splits an infinitive.
            (previous_word == "to" and first_class == ADVERB, 0.3),
            # The answer is a subject such as "the bridge", which refers to an earlier mention.
            (len(answer_classes) == 2 and starts_with_article and start == subject, 0.5),
            # The answer is in a later clause.
            (not CONNECTIVES.isdisjoint(words[subject:start]), 0.6),
            # The shortest cue is long.
            (cue_end - clause_start - len(answer_classes) > _MAX_UNPENALIZED_CUE_WORDS, 0.6),
            # The cue has several phrase breaks.
            (has_break[subject + 1 : cue_end].count(True) > 1, 0.6),
            # The cue is conversational.
            (not _CONVERSATIONAL_WORDS.isdisjoint(words[clause_start:cue_end]), 0.5),
            # The subject is an unresolved pronoun.
            (words[subject] in _CONTEXT_DEPENDENT_SUBJECTS and not syntax.is_content[subject], 0.4),
            # The cue would omit a symbol.
            (any(_OMITTED_SYMBOL.search(gap) for gap in syntax.gaps[clause_start + 1 : cue_end] if gap != " "), 0.3),
        ]
        return math.prod(factor for has_defect, factor in penalties if has_defect)
