"""Questions on the rules in handbooks and in appliances' manuals."""

import random

import pytest

from sentwise import Quizzer


def collect_pairs(sentence, **options):
    questions = Quizzer(verify="none", **options).quiz(f"# Guide\n\n{sentence}\n\nYou can ask us if you need help.")
    return {question.cue: question.answer for question in questions}


@pytest.mark.parametrize(
    ("sentence", "cue", "answer"),
    [
        ("Descale the machine every three months.", "How often should I descale the machine?", "every three months"),
        ("Routine maintenance happens weekly.", "How often does routine maintenance happen?", "weekly"),
        ("Salaries are reviewed twice a year.", "How often are salaries reviewed?", "twice a year"),
        ("Report any injury within 24 hours.", "How soon should I report any injury?", "within 24 hours"),
        (
            "Vacation requests must be submitted at least 14 days in advance.",
            "How far in advance must vacation requests be submitted?",
            "at least 14 days",
        ),
        (
            "Employees must notify their manager two (2) hours before the start of their shift.",
            "When must employees notify their manager?",
            "two (2) hours before the start of their shift",
        ),
        ("Timesheets are due by 10 a.m. on Monday.", "When are timesheets due?", "by 10 a.m. on Monday"),
        ("The library is open from 7:30 to 18:00.", "When is the library open?", "from 7:30 to 18:00"),
        ("The machine switches off after 40 minutes.", "When does the machine switch off?", "after 40 minutes"),
        ("A full charge takes six and a half hours.", "How long does a full charge take?", "six and a half hours"),
        ("Tenants must give two weeks' notice.", "How much notice must tenants give?", "two weeks"),
        ("A parking permit costs $49 a month.", "How much does a parking permit cost?", "$49 a month"),
        ("Store the blade in its sheath.", "Where should I store the blade?", "in its sheath"),
        ("Wipe the housing with a damp cloth.", "With what should I wipe the housing?", "a damp cloth"),
        ("You can pair a strap under Sensors > Add New.", "Where can I pair a strap?", "Sensors > Add New"),
        ("The cable is 6.5 m long.", "How long is the cable?", "6.5 m"),
        ("Employees receive four personal days.", "How many personal days do employees receive?", "four"),
        ("You can carry over 5 days.", "How many days can I carry over?", "5"),
        ("Staff can roll over 40 hours each year.", "How many hours can staff roll over each year?", "40"),
        ("The pump carries over 500 litres an hour.", "How many litres does the pump carry an hour?", "over 500"),
        ("Employees accrue 2 days per month.", "How many days do employees accrue per month?", "2"),
        ("Nora Quill founded Tessel in 1987.", "When did Nora Quill found Tessel?", "1987"),
        ("Do not immerse the base in water.", "Should I immerse the base in water?", "No"),
        ("Never point the jet at people.", "Should I ever point the jet at people?", "No"),
        ("Smoking is prohibited in the warehouse.", "Is smoking allowed in the warehouse?", "No"),
        ("Employees may not accept cash gifts.", "Can employees accept cash gifts?", "No"),
        ("Only the Finance Director may sign contracts.", "Who may sign contracts?", "the Finance Director"),
        ("Error 31 means that the vents are blocked.", "What does Error 31 mean?", "the vents are blocked"),
        (
            "If the coffee is too weak, use a finer grind.",
            "What should I do if the coffee is too weak?",
            "use a finer grind",
        ),
        (
            "Business travel needs approval from a director.",
            "What does business travel need?",
            "approval from a director",
        ),
    ],
)
def test_rule_is_asked(sentence, cue, answer):
    assert collect_pairs(sentence).get(cue) == answer


@pytest.mark.parametrize(
    ("sentence", "fragment"),
    [
        ("Do not run the motor for three minutes.", "How long"),
        ("Accounts that are unused for 150 days are deleted.", "How long are accounts"),
        ("Late collection is charged at £10 for every 15 minutes.", "How often"),
        (
            "The pump lasts 11 days on low power, or 26 hours on high power.",
            "How long does the pump last on low power?",
        ),
        ("Overtime is paid at 1.5 times the regular rate.", "How many times"),
        ("The watch takes standard 20 mm straps.", "How many"),
        ("You may not notice the delay on a fast network.", "Can I notice"),
        ("The fabric doesn't move.", "Does the fabric move"),
        ("Do not delete a translation because it is outdated.", "Why"),
        ("Open the rear cover.", "cover"),
    ],
)
def test_misleading_question_is_not_asked(sentence, fragment):
    assert not [cue for cue in collect_pairs(sentence) if fragment in cue]


def test_answers_to_random_rules_are_spans_of_the_document():
    phrases = (
        "Only,Never,Do not,Store,Wipe,Should,If,Before,the pump,employees,you,it,may,not,is,stored,happens,takes,costs,"
        "means,every,within,for,after,before,by,at,in,with,of,and,because,when,two,3 days,a week,$5,10 a.m.,Monday,"
        "the end,weekly,in advance,Files > Open,2 m,from,' notice,prohibited"
    ).split(",")
    rng = random.Random(0)
    sentences = (" ".join(rng.choices(phrases, k=rng.randint(2, 7))) for _ in range(1500))
    text = "# Guide\n\n" + "\n\n".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)
    questions = Quizzer(verify="none", min_score=0).quiz(text)
    adjuncts = [question for question in questions if question.kind == "adjunct"]
    assert adjuncts
    assert all(text[question.start : question.end] == question.answer for question in adjuncts)
