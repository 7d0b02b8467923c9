"""The wording of questions on prose."""

import random
import re

import numpy as np
import pytest

from sentwise import Quizzer
from sentwise.facts.channels import NOUN, QUESTION_WORDS, WORD_CLASS_COUNT
from sentwise.facts.statements import Statement
from sentwise.facts.statements.mapped_text import read_inline
from sentwise.questions.answers import Answer
from sentwise.questions.english.generator import EnglishQuestionGenerator
from sentwise.questions.english.verbs import apply_do_support, inflect_singular
from sentwise.questions.predictions import SentencePrediction
from sentwise.questions.protocols import AnswerSelection, QuizConfig


def collect_pairs(text, **options):
    """Return each cue with its answer. The reader is off, so the rules alone decide."""
    return {question.cue: question.answer for question in Quizzer(verify="none", **options).quiz(text)}


@pytest.mark.parametrize(
    ("text", "cue", "answer"),
    [
        ("Nora Quill founded the Tessel Bakery in 1987.", "Who founded the Tessel Bakery in 1987?", "Nora Quill"),
        ("The harbour bridge was opened in 1932.", "When was the harbour bridge opened?", "1932"),
        ("The Elm Museum bought the atlas in 1971.", "When did the Elm Museum buy the atlas?", "1971"),
        ("The railway employs 1.3 million people.", "How many people does the railway employ?", "1.3 million"),
        ("The ferry carries 240 passengers.", "How many passengers does the ferry carry?", "240"),
        ("You're entitled to 25 vacation days.", "How many vacation days am I entitled to?", "25"),
        ("You'll get a parking badge in your first week.", "What will I get in my first week?", "a parking badge"),
        ("You'll receive a helmet on your last day.", "What will I receive on my last day?", "a helmet"),
        ("We pay overtime on the last day of the month.", "When do we pay overtime?", "the last day of the month"),
        ("Backups are kept for 30 days.", "How long are backups kept?", "30 days"),
        ("For trial accounts, the upload limit is 5 GB.", "What is the upload limit for trial accounts?", "5 GB"),
        ("The `--force` flag skips every prompt.", "What does the --force flag do?", "skips every prompt"),
        ("The `--force` flag skips the checksum test.", "Which flag skips the checksum test?", "--force"),
        (
            "Brill provides a `prune` command, which removes unused snapshots.",
            "What does the prune command do?",
            "removes unused snapshots",
        ),
        ("A snapshot is a read-only copy of a volume.", "What is a snapshot?", "a read-only copy of a volume"),
        ("Traffic uses Transport Layer Security (TLS).", "What does TLS stand for?", "Transport Layer Security"),
        (
            "If a download fails, Brill retries the request twice.",
            "What happens if a download fails?",
            "Brill retries the request twice",
        ),
        (
            "Brill rejects symbolic links because they can leave the archive.",
            "Why does Brill reject symbolic links?",
            "because they can leave the archive",
        ),
        ("You can't transfer unused vacation days.", "Can I transfer unused vacation days?", "No"),
        ("Audit logging is enabled by default.", "Is audit logging disabled by default?", "No"),
        ("Marta Lind joined the choir. She married Paul Dane in 1950.", "When did Marta Lind marry Paul Dane?", "1950"),
        (
            "The Elm Cup is a sailing race in Norway. The race began on 4 May 1990.",
            "Which race began on 4 May 1990?",
            "The Elm Cup",
        ),
    ],
)
def test_expected_question_is_generated(text, cue, answer):
    assert collect_pairs(text).get(cue) == answer


@pytest.mark.parametrize("noise", [0, 0.85])
@pytest.mark.parametrize("subject", ["The builders", "The council", "Ardent"])
def test_pronoun_with_rival_antecedent_is_not_resolved(subject, noise):
    pairs = collect_pairs(f"{subject} installed a crane at Port Elm. It weighs 90 tonnes.", noise=noise, min_score=0)
    weight_cues = [cue for cue in pairs if "weigh" in cue]
    assert weight_cues
    assert not [cue for cue in weight_cues if subject.split()[-1] in cue]


def test_this_option_resolves_to_heading():
    pairs = collect_pairs(
        "# Options\n\n## `--retries`\n\nLimits attempts.\n\nThis option requires `--online`.", min_score=0
    )
    assert pairs["What does the --retries option require?"] == "--online"


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("For rented bikes, the deposit is 40 euros.", "rented bikes"),
        ("Guests can stay for 14 days, unless the hostel is full.", "unless the hostel is full"),
        ("On Windows, Brill stores the logs in `C:/logs` and keeps 10 archives.", "windows"),
        ("If a lock exists, and no process holds it, Brill deletes the lock after 5 minutes.", "no process holds it"),
    ],
)
def test_condition_stays_in_every_question(text, condition):
    pairs = collect_pairs(text)
    assert pairs
    assert all(condition in f"{cue} {answer}".lower() for cue, answer in pairs.items())


@pytest.mark.parametrize(
    "text",
    [
        "Brill does not delete a snapshot unless you confirm.",
        "Some plugins do not support streaming.",
        "Old clients may not support compression.",
        "The upload limit is at least 20 files.",
        "If true, tables are numbered. The caption role is enabled.",
    ],
)
def test_uncertain_negation_gives_no_false_answer(text):
    assert "No" not in collect_pairs(text).values()


def test_yes_and_no_are_balanced():
    text = (
        "You can rename a vault. You can export audit logs. You can share a vault with guests. "
        "You cannot merge two vaults."
    )
    answers = list(collect_pairs(text).values())
    assert (answers.count("Yes"), answers.count("No")) == (1, 1)


@pytest.mark.parametrize(
    ("verb", "expected"),
    [
        ("bought", "did buy"), ("withdrew", "did withdraw"), ("overwrote", "did overwrite"), ("relay", "do relay"),
        ("stopped", "did stop"), ("deprecated", "did deprecate"), ("applied", "did apply"), ("agreed", "did agree"),
        ("installed", "did install"), ("carries", "does carry"), ("dies", "does die"), ("passes", "does pass"),
        ("serializes", "does serialize"), ("exceed", "do exceed"), ("access", "do access"), ("has", "does have"),
    ],
)  # fmt: skip
def test_do_support_without_vocabulary(verb, expected):
    assert " ".join(apply_do_support(verb, lambda word: False)) == expected


def test_inflect_singular():
    verbs = ["are", "have", "carry", "push", "hold", "bought", "opened"]
    assert list(map(inflect_singular, verbs)) == ["is", "has", "carries", "pushes", "holds", "bought", "opened"]


WORD_SALAD = (
    "the a an this that it they you he there its your is are was be been has have do does can may should not no never "
    "and or but if when because which who to of in on by for as with like such than only also then so said However "
    "Note uses set used running file files default option race large 5 30 days percent $4 40% 1990 May Ada Byron "
    "Monday `--x` 's can't it's , , , : ; — ( ) (only) (AB) \" “ ” e.g. = / "
    'said said Mr. Ada Byron "Emma," we recommend requires no ago OSLO'
).split()


def create_random_selection(rng, offset):
    """Return a selection on random words, with random word classes and answers."""
    source = " ".join(rng.choices(WORD_SALAD, k=rng.randint(1, 12))).replace(" ,", ",").replace(" 's", "'s")
    inline = read_inline(source, offset)
    text = inline.text
    starts, ends = np.array([match.span() for match in re.finditer(r"\w+|\S", text)]).T
    spans = [sorted(rng.choices(range(len(starts)), k=2)) for _ in range(4)]
    answers = [Answer("", starts[first], ends[last], (0, 0), 0.3, 0) for first, last in spans]
    word_classes = np.array([rng.choice([NOUN, rng.randrange(WORD_CLASS_COUNT)]) for _ in starts])
    logits = np.array([[rng.gauss(0, 3) for _ in QUESTION_WORDS]])
    prediction = SentencePrediction(1.0, starts, ends, None, None, None, logits, None, word_classes)
    statement = Statement(
        "prose", offset, offset + 1, text, inline.code_spans, inline.segments, heading_path=("Files",)
    )
    return AnswerSelection(statement, answers, prediction)


def test_rules_accept_any_tagging():
    rng = random.Random(0)
    config = QuizConfig(cues=48, noise=0, seed=0, threads=1)
    documents = [[create_random_selection(rng, offset) for offset in range(3)] for _ in range(500)]
    results = [EnglishQuestionGenerator().generate_questions(selections, config) for selections in documents]
    candidates = [candidate for result in results for candidates in result for candidate in candidates]
    assert len(candidates) > 100
    assert all(
        candidate.cue.endswith("?") and candidate.answer and 0 < candidate.score <= 1 for candidate in candidates
    )


@pytest.mark.parametrize(
    ("text", "cue", "answer"),
    [
        (
            "The old pier will reopen in 2031, Nora Quill said.",
            "Who said that the old pier will reopen in 2031?",
            "Nora Quill",
        ),
        (
            "OSLO — The harbour master, Nora Quill, closed the pier in 1990.",
            "Which harbour master closed the pier in 1990?",
            "Nora Quill",
        ),
        ("Brill requires Python 3.12.", "What does Brill require?", "Python 3.12"),
        (
            "`load()` raises `LockError` if the archive is open.",
            "What does load() raise if the archive is open?",
            "LockError",
        ),
        (
            "We recommend running `brill prune` to remove old snapshots.",
            "What should I run to remove old snapshots?",
            "brill prune",
        ),
        ("## `max_size`\n\nThe largest upload. Defaults to 5 GB.", "What is the default value for max_size?", "5 GB"),
        (
            "The `--mode` option takes these values:\n\n- `fast` (default): Skips checks.\n- `safe`: Runs all checks.",
            "What is the default value for --mode?",
            "fast",
        ),
        (
            "To rename a volume add the `--name` option.",
            "How do I rename a volume?",
            "--name",
        ),
    ],
)
def test_reported_speech_apposition_and_specification_are_asked(text, cue, answer):
    assert answer in collect_pairs(text).get(cue, "")


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("Before a run, Brill checks if the tools `zip`, `tar`, and `xz` can be found in the path.", "can xz be found"),
        ("If `strict` is set, no `--force` flags are accepted by Brill.", "hich flags are accepted"),
        ("You can check if a volume is mounted with `brill status`.", "When can I check"),
        ("A warning does not indicate a failure just because it is red.", "Why does"),
        ("For example, a shop has these rows.\n\n| Item | Price |\n| --- | --- |\n| Lamp | $12 |", "price"),
        ("To serve the app, write a script that imports `serve`.\n\n```\nmain.py\n```", "main.py"),
        ("# Managing logs\n\nRunning without options:\n\n```sh\nbrill\n```", "manage logs"),
        (
            "The import fails for several reasons:\n\n- A header cannot be parsed from the first line of the file",
            "Can a",
        ),
        ("To mount the volume `v1` of type `ext4` at `/srv`:\n\n```sh\nbrill mount v1\n```", "v1 of?"),
        ("To upgrade the host, run\n\n```sh\nbrill fetch\n```\n\nfollowed by\n\n```sh\nbrill apply\n```", "fetch"),
        ("Create a mount point such as `/mnt/b` and then serve it:\n\n```sh\nbrill serve /mnt/b\n```", "mount point?"),
        ("Jobs run daily.\n\nSee also\n\n`listen()` - a general description of event listening", "listen()"),
        ("# Segments\n\nA segment starts with a magic number.", "What is a segment?"),
        ("If you prefer a shorter name, Brill creates a symbolic link.", "What happens"),
        ("# Brill\n\n## Primary Authors\n\nNora Quill refactored the parser in 2009.", "Nora Quill"),
        ("# Examples\n\n```\nset_flags(tgt 35)\n```\n\nGenerates code for architecture 35.", "What does set_flags"),
        ("Set the asset directories to copy into the main folder before a build.", "How do I copy"),
        (
            "# PARENT\n\nThe directory that added this one. In the top directory the value is empty.",
            "directory the value",
        ),
        ("To run the checker on Linux you should install it first:\n\n```sh\napt install enchant\n```", "How do I run"),
        ("In order to implement a server, first create a request handler.", "How do I implement"),
        ("If you wish to build on Windows, the easiest way is WSL so you can use the same steps.", "How do I build"),
        ("- `main.cf`: Specify btree for the session cache databases.", "What does main.cf do"),
        ("The `tlsd` process saves its state at regular times and when the process terminates.", "When does"),
        ("Every `.html` document has a corresponding `.json` document.", "Which document has"),
    ],
)
def test_misleading_question_is_not_generated(text, fragment):
    assert not [pair for pair in collect_pairs(text, min_score=0).items() if fragment in " ".join(pair)]


@pytest.mark.parametrize(
    "text",
    [
        "A build is stable when the minor part is 0, the patch part is 0, and the tag has no suffix.",
        "Also, a snapshot is a standard feature of the file system.",
        "The file path where the heap snapshot is to be saved.",
        "Note that `brill` replaces open files during an upgrade.",
        "If not specified, `default_pool` is consulted, or `temp_pool` if the table is temporary.",
    ],
)
def test_partial_answer_is_below_the_minimum_score(text):
    assert not [
        cue
        for cue in collect_pairs(text)
        if cue.startswith(("What does", "What is a s", "What is the", "When is", "If not"))
    ]


@pytest.mark.parametrize(("heading", "expected_prefix"), [("OPTIONS", ""), ("Usage", ""), ("Retention", "Retention: ")])
def test_generic_heading_does_not_prefix_the_cue(heading, expected_prefix):
    pairs = collect_pairs(f"---\ntitle: Brill\n---\n\n## {heading}\n\nBackups are kept for 30 days.")
    assert f"{expected_prefix}How long are backups kept?" in pairs


def test_opinion_and_placeholder_lower_the_score():
    def get_score(text):
        return max(question.score for question in Quizzer(verify="none", min_score=0).quiz(text))

    plain_score = get_score("The `--sync` flag skips the checksum test.")
    assert get_score("The `--sync` flag skips the very useful checksum test.") < plain_score
    assert get_score("The `--sync` flag skips the my_backup checksum test.") < plain_score


def test_history_section_of_a_manual_gets_no_echo_question():
    text = (
        "# Brill\n\nBrill stores snapshots in `/var/brill`. You can list them with `brill ls`.\n\n"
        "## History\n\nNora Quill, who led the team in Oslo, wrote Brill in 2009."
    )
    assert "echo" not in {question.kind for question in Quizzer(verify="none", min_score=0).quiz(text)}
