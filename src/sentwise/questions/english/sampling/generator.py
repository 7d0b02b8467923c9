"""Allocates a statement's cue budget among its answers, and samples the cues."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from sentwise.facts.filters import normalize_answer_text
from sentwise.questions.english.analysis import DocumentParser
from sentwise.questions.english.pronouns import SUBJECT_PRONOUNS
from sentwise.questions.english.sampling.cues import CueSampler, PronounSubstitution
from sentwise.questions.english.sampling.templates import QuestionTemplate
from sentwise.questions.english.tokens import join_tokens
from sentwise.questions.english.verbs import VocabularyTest, load_vocabulary_test
from sentwise.questions.protocols import AnswerSelection, QuizConfig
from sentwise.questions.records import SAMPLED_KIND, QuestionCandidate

_MIN_FACT_PROBABILITY = 0.3
# The exponent on an answer's probability at `noise=1`, where it flattens the distribution. It is 1.3 at `noise=0`.
_MIN_PROBABILITY_EXPONENT = 0.8
# The exponent on a template's quality score grows as `noise` falls below `_QUALITY_NOISE_THRESHOLD`.
_MIN_QUALITY_EXPONENT = 0.3
_QUALITY_EXPONENT_SLOPE = 3
_QUALITY_NOISE_THRESHOLD = 0.85
# The weight factor for an answer that occurs in the topic or the section title.
_TOPIC_ANSWER_FACTOR = 0.3
# A sentence whose weights sum to less than this floor, which grows with `noise`, uses only part of its budget.
_MIN_TOTAL_WEIGHT = 0.09
_MIN_TOTAL_WEIGHT_NOISE_SLOPE = 0.63
# A structure statement has one answer, which gets the budget of a sentence of this length.
_STRUCTURE_BUDGET_WORDS = 8
# Word dropout omits only these words from a structure question, because every other word selects its row or column.
_OMISSIBLE_WORDS = frozenset("a an the is are does do of for in on I my".split())
_OMISSION_PROBABILITY = 0.5
_PRONOUN_SUBJECT = re.compile(rf"(?i)(?:[^,]{{1,50}}, )?({'|'.join(sorted(SUBJECT_PRONOUNS))}) ")


class SampledCueGenerator:
    """A `QuestionGenerator` that samples many cues for each answer. A cue's score rates its answer and sentence."""

    name = "sampled"

    def generate_questions(
        self, selections: Sequence[AnswerSelection], config: QuizConfig
    ) -> Iterator[list[QuestionCandidate]]:
        is_in_vocabulary = load_vocabulary_test(config.threads)
        for selection, pronoun in zip(selections, _iter_pronoun_substitutions(selections), strict=True):
            if selection.answers and selection.prediction.fact_probability >= _MIN_FACT_PROBABILITY:
                yield list(_sample_prose_cues(selection, pronoun, is_in_vocabulary, config))
            else:
                yield []


def _iter_pronoun_substitutions(selections: Sequence[AnswerSelection]) -> Iterator[PronounSubstitution | None]:
    """Yield the referent of each sentence's subject pronoun. Only these sentences and their predecessors are parsed."""
    parser = DocumentParser(selections)
    matches = [_PRONOUN_SUBJECT.match(selection.statement.text) for selection in selections]
    for selection, match, next_match in zip(selections, matches, [*matches[1:], None], strict=False):
        clauses = parser.parse_sentence(selection).clauses if match or next_match else []
        if match and clauses and clauses[0].referent and clauses[0].source_subject[0].start == match.start(1):
            referent = [token for token in clauses[0].subject if token.start < 0]
            yield PronounSubstitution(match.start(1), join_tokens(referent))
        else:
            yield None


def _sample_prose_cues(
    selection: AnswerSelection,
    pronoun: PronounSubstitution | None,
    is_in_vocabulary: VocabularyTest,
    config: QuizConfig,
) -> Iterator[QuestionCandidate]:
    statement = selection.statement
    rng = config.create_rng(statement)
    sampler = CueSampler(statement.text, selection.prediction, pronoun, is_in_vocabulary)
    templates = [sampler.build_template(answer) for answer in selection.answers]
    context = f"{statement.topic} {statement.section}".lower()
    weights = [_compute_template_weight(template, context, config.noise) for template in templates]
    budget = config.compute_cue_budget(len(selection.prediction.word_starts))
    cues_per_weight = budget / max(sum(weights), _MIN_TOTAL_WEIGHT + _MIN_TOTAL_WEIGHT_NOISE_SLOPE * config.noise)
    for template, weight in zip(templates, weights, strict=True):
        cue_count = int(weight * cues_per_weight + rng.random())  # Stochastic rounding.
        if cue_count == 0:
            continue
        answer = template.answer
        for cue in sampler.sample_cues(template, cue_count, config.noise, rng):
            yield QuestionCandidate(cue, answer.text, *answer.document_span, SAMPLED_KIND, template.quality_score)


def _compute_template_weight(template: QuestionTemplate, context: str, noise: float) -> float:
    """Return the unnormalized fraction of the budget for `template`. `context` is the lower-cased topic and section."""
    probability_exponent = _MIN_PROBABILITY_EXPONENT + (1 - noise) / 2
    quality_exponent = _MIN_QUALITY_EXPONENT + _QUALITY_EXPONENT_SLOPE * max(_QUALITY_NOISE_THRESHOLD - noise, 0)
    weight = template.answer.probability**probability_exponent * template.quality_score**quality_exponent
    if normalize_answer_text(template.answer.text) in context:
        weight *= _TOPIC_ANSWER_FACTOR
    return weight


def sample_structure_cues(
    candidates: list[QuestionCandidate], config: QuizConfig, rng: Random
) -> list[QuestionCandidate]:
    """Return the `candidates` of a structure statement, and a fraction `config.noise` of its budget with dropout."""
    if not candidates or not config.noise:
        return candidates
    sample_count = int(config.noise * config.compute_cue_budget(_STRUCTURE_BUDGET_WORDS) + rng.random())
    variants = []
    for candidate in rng.choices(candidates, k=sample_count):
        first_word, *words = candidate.cue.split()
        retained = [word for word in words if word not in _OMISSIBLE_WORDS or rng.random() > _OMISSION_PROBABILITY]
        variants.append(candidate._replace(cue=" ".join([first_word, *retained])))
    return list(dict.fromkeys([*candidates, *variants]))
