"""Cue sampling. A cue is a question word combined with the part of the sentence that a human question would repeat."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from sentwise.facts.channels import ADVERB, PARTICIPLE
from sentwise.facts.filters import normalize_answer_text
from sentwise.questions.answers import Answer
from sentwise.questions.english.sampling.syntax import AUXILIARIES, SUBORDINATORS, SentenceSyntax
from sentwise.questions.english.sampling.templates import ADVERBIAL_QUESTION_WORDS, QuestionTemplate
from sentwise.questions.english.verbs import HAVE_DO_SUPPORT, apply_do_support
from sentwise.questions.predictions import SentencePrediction

_FRONTING_PROBABILITY = 0.65
_SKIP_INTRODUCTORY_PHRASE_PROBABILITY = 0.4
# A cue with one of these words after the answer is not fronted, unless it has word dropout.
_FRONTING_BLOCKERS = frozenset(("and", "but", "or", "so", "which"))
_MIN_CONTENT_WORDS = 2
# After this many consecutive rejected samples, an answer gets no more cues without word dropout.
_MAX_CONSECUTIVE_REJECTIONS = 5
# A cue with word dropout falls back to no dropout when the rejection count is a multiple of this value.
_DROPOUT_RETRY_LIMIT = 3
_RESOLVED_PRONOUN_REPEAT_LOGIT = 2.0
# Adverbs that a cue may omit without a change in meaning.
_OPTIONAL_ADVERBS = frozenset(
    "also then now still just simply actually usually often typically generally normally currently later already very "
    "eventually finally originally initially soon quickly automatically primarily mainly commonly widely".split()
)
_ADVERB_REPEAT_LOGIT_BIAS = 0.5
# The number of words from a form of "have" in which a participle makes it an auxiliary.
_PARTICIPLE_WINDOW = 3

# These apply only to cues with word dropout.
_WHOLE_SENTENCE_PROBABILITY = 0.5
_REORDERING_PROBABILITY = 0.15
_DROPOUT_LOGIT_BIAS_MEAN = 0.9
_DROPOUT_LOGIT_BIAS_STD = 0.4
_DROPOUT_LOGIT_SCALE = 1.4

# (question word, start index, end index, whether the question word is fronted). This is a plain tuple because one is
# built for each sample.
type _CueLayout = tuple[str, int, int, bool]


class PronounSubstitution(NamedTuple):
    """A resolved pronoun.

    Attributes:
        offset: The pronoun's character offset in the sentence.
        replacement: The text that replaces the pronoun.
    """

    offset: int
    replacement: str


class CueSampler:
    """Samples the cues of one sentence.

    Args:
        sentence: The sentence, as plain text.
        prediction: The networks' output for `sentence`.
        pronoun: The substitution for its initial pronoun, if any.
        is_in_vocabulary: Validates the candidate base forms of a verb.
    """

    def __init__(
        self,
        sentence: str,
        prediction: SentencePrediction,
        pronoun: PronounSubstitution | None,
        is_in_vocabulary: Callable[[str], bool],
    ) -> None:
        syntax = SentenceSyntax(sentence, prediction)
        self._syntax = syntax
        self._is_in_vocabulary = is_in_vocabulary
        self._question_word_logits = prediction.question_word_logits
        self._repeat_logits = prediction.repeat_logits[
            :, prediction.word_ends.searchsorted(syntax.word_starts, "right")
        ]
        self._words = list(syntax.words)
        if not syntax.is_content[0] and self._words[0] != "I" and not self._words[0][1:].isupper():
            self._words[0] = syntax.lowercase_words[0]
        self._optional_adverb_indices = [
            index
            for index, word in enumerate(syntax.words[1:-1], 1)
            if syntax.word_classes[index] == ADVERB and word in _OPTIONAL_ADVERBS and not syntax.has_break[index + 1]
        ]
        if pronoun and pronoun.offset in syntax.word_starts:
            index = syntax.word_starts.index(pronoun.offset)
            self._words[index] = pronoun.replacement
            syntax.is_content[index] = True
            self._repeat_logits[:, index] = _RESOLVED_PRONOUN_REPEAT_LOGIT

    def build_template(self, answer: Answer) -> QuestionTemplate:
        """Return the question template for `answer`."""
        question_word_logits = self._question_word_logits[answer.rank].tolist()
        return QuestionTemplate(self._syntax, answer, question_word_logits, self._repeat_logits[answer.rank].tolist())

    def sample_cues(self, template: QuestionTemplate, max_count: int, noise: float, rng: Random) -> Iterator[str]:
        """Yield distinct cues that do not contain the answer, by rejection sampling.

        Args:
            template: The answer's template.
            max_count: The maximum number of cues.
            noise: The probability that word dropout is applied to a cue.
            rng: The random number generator.
        """
        answer_text = normalize_answer_text(template.answer.text)
        adverb_drop_probabilities = [
            (index, 1 / (1 + math.exp(template.repeat_logits[index] + _ADVERB_REPEAT_LOGIT_BIAS)))
            for index in self._optional_adverb_indices
            if index < template.cue_ends[-1]
        ]
        random = rng.random
        seen_layouts = set()
        seen_cues = set()
        rejection_count = 0
        for _ in range(max_count):
            use_dropout = random() < noise
            while use_dropout or rejection_count < _MAX_CONSECUTIVE_REJECTIONS:
                layout = self._sample_layout(template, use_dropout, random)
                if use_dropout:
                    cue = self._render_cue(template, layout, (), rng)
                else:
                    _, start, end, _ = layout
                    dropped = tuple([i for i, p in adverb_drop_probabilities if start <= i < end and random() < p])
                    key = (layout, dropped)
                    cue = None if key in seen_layouts else self._render_cue(template, layout, dropped, None)
                    seen_layouts.add(key)
                if cue and cue not in seen_cues and answer_text not in cue.lower():
                    seen_cues.add(cue)
                    rejection_count = 0
                    yield cue
                    break
                rejection_count += 1
                if rejection_count % _DROPOUT_RETRY_LIMIT == 0:
                    use_dropout = False

    def _sample_layout(self, template: QuestionTemplate, use_dropout: bool, random: Callable[[], float]) -> _CueLayout:
        lowercase_words = self._syntax.lowercase_words
        weights = template.cumulative_question_word_weights
        question_word = template.question_words[bisect(weights, random() * weights[-1])]
        weights = template.cumulative_end_weights
        end = template.cue_ends[bisect(weights, random() * weights[-1])]
        start, subject, _ = template.clause
        may_skip = subject <= template.answer_start and (use_dropout or lowercase_words[start] not in SUBORDINATORS)
        if may_skip and random() < _SKIP_INTRODUCTORY_PHRASE_PROBABILITY:
            start = subject
        if use_dropout and random() < _WHOLE_SENTENCE_PROBABILITY:
            start = 0
            end = len(lowercase_words)
        may_front = use_dropout or (
            template.allows_fronting and _FRONTING_BLOCKERS.isdisjoint(lowercase_words[template.answer_end : end])
        )
        return question_word, start, end, may_front and random() < _FRONTING_PROBABILITY

    def _render_cue(
        self, template: QuestionTemplate, layout: _CueLayout, dropped_indices: Sequence[int], dropout_rng: Random | None
    ) -> str | None:
        """Return the cue, or None if it has too few content words. Word dropout is applied if `dropout_rng` is set."""
        syntax = self._syntax
        question_word, start, end, is_fronted = layout
        answer_start = template.answer_start
        answer_end = template.answer_end
        if (
            question_word in ADVERBIAL_QUESTION_WORDS
            and answer_start > start
            and syntax.lowercase_words[answer_start - 1] in ("in", "on", "at")
        ):
            answer_start -= 1  # The question word replaces the preposition too: "when", not "in when".
        indices = [*range(start, answer_start), *range(answer_end, end)]
        if not syntax.is_parenthesized[min(template.answer_start, len(self._words) - 1)]:
            indices = [i for i in indices if not syntax.is_parenthesized[i]]
        if dropped_indices:
            indices = [i for i in indices if i not in dropped_indices]
        if dropout_rng:
            indices = self._apply_word_dropout(template, indices, dropout_rng)
        if len([i for i in indices if syntax.is_content[i]]) < _MIN_CONTENT_WORDS:
            return None
        left = [i for i in indices if i < answer_start]
        right = [i for i in indices if i >= answer_end]
        if is_fronted and left:
            return self._render_fronted_cue(template, question_word, left, right, dropout_rng)
        # The question word replaces the answer in place.
        left_comma = "," if left and left[-1] + 1 == answer_start and "," in syntax.gaps[answer_start] else ""
        right_comma = "," if right and right[0] == answer_end and "," in syntax.gaps[answer_end] else ""
        left_text = self._join_words(left, self._words)
        right_text = self._join_words(right, self._words)
        cue = f"{left_text}{left_comma} {question_word.lower()}{right_comma} {right_text}".strip()
        if left and syntax.is_content[left[0]]:
            return f"{cue}?"
        return f"{cue[0].upper()}{cue[1:]}?"

    def _render_fronted_cue(
        self,
        template: QuestionTemplate,
        question_word: str,
        left: list[int],
        right: list[int],
        dropout_rng: Random | None,
    ) -> str:
        """Return a cue with subject-auxiliary inversion. `left` and `right` index the words around the answer."""
        words = self._words
        _, subject, verb_index = template.clause
        fronted_words = [question_word]
        while right and right[0] < template.answer_end + template.trailing_noun_count:
            fronted_words.append(words[right.pop(0)])
        introductory_phrase = [i for i in left if i < subject]
        left = [i for i in left if i >= subject]
        if verb_index in left:
            verb = words[verb_index]
            nearby_classes = self._syntax.word_classes[verb_index : verb_index + _PARTICIPLE_WINDOW]
            is_main_verb_have = verb in HAVE_DO_SUPPORT and PARTICIPLE not in nearby_classes
            if verb in AUXILIARIES and not is_main_verb_have:
                fronted_words.append(verb)
                left.remove(verb_index)
            else:
                auxiliary, base_form = apply_do_support(verb, self._is_in_vocabulary)
                fronted_words.append(auxiliary)
                words = [*words[:verb_index], base_form, *words[verb_index + 1 :]]
        if dropout_rng and dropout_rng.random() < _REORDERING_PROBABILITY:
            left, right = right, left
        phrases = [self._join_words(indices, words) for indices in (left, right, introductory_phrase) if indices]
        return " ".join(fronted_words + phrases) + "?"

    def _apply_word_dropout(self, template: QuestionTemplate, indices: list[int], rng: Random) -> list[int]:
        """Return the retained `indices`.

        A content word is sampled by its repeat logit. A function word is retained if the next word is retained or
        starts the answer.
        """
        is_content = self._syntax.is_content
        retained = []
        anchor_indices = {template.answer_start, template.answer_start - 1}
        logit_bias = rng.gauss(_DROPOUT_LOGIT_BIAS_MEAN, _DROPOUT_LOGIT_BIAS_STD)
        for index in reversed(indices):
            if is_content[index]:
                logit = _DROPOUT_LOGIT_SCALE * (template.repeat_logits[index] + logit_bias)
                is_retained = rng.random() * (1 + math.exp(-logit)) < 1
            else:
                is_retained = index + 1 in anchor_indices
            if is_retained:
                anchor_indices.add(index)
                retained.append(index)
        return retained[::-1]

    def _join_words(self, indices: list[int], words: Sequence[str]) -> str:
        """Join the `words` at `indices`, retaining the commas between words that were adjacent in the sentence."""
        gaps = self._syntax.gaps
        return " ".join(
            [
                words[index] + "," if next_index == index + 1 and "," in gaps[next_index] else words[index]
                for index, next_index in zip(indices, [*indices[1:], 0], strict=False)
            ]
        )
