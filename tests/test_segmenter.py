import pickle
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentwise import Segmenter, Sentence

# "⏐" marks each expected sentence boundary.
CASES = [
    "It rained.⏐ It rained.⏐ It rained.",
    "  Two spaces follow.⏐  A tab follows.⏐\tThen nothing.  ",
    "Who?⏐ Me?⏐ No.⏐ Sit.⏐ Wait here.",
    "Hi Ines, Please call me when you land.",
    "Are you sure?!⏐ I am!!!⏐ Good.",
    "She waited... and waited.⏐ Nobody came.",
    "Mrs. Ferreira met Gen. Whitlock on St. Martin's Lane.⏐ They had tea.",
    "Bring fruit, e.g. pears or plums.⏐ Others, i.e. Tom and Ada, bring bread.",
    "The curve in Fig. 4 follows Eq. 2 closely.⏐ See pp. 10-12 for more.",
    "The U.S. economy grew.⏐ It grew faster in the U.K.⏐ The reason is unclear.",
    "We bought pens, paper, etc.⏐ Then we left.",
    "The essay by T. S. Marlow was long.⏐ He took vitamin D.⏐ It helped.",
    "The mine closed in 1921.[7]⏐ Workers moved north.",
    "See Harlan v. Brook, 412 F.3d 118, 121 (2d Cir. 2005).⏐ The motion is denied.",
    "It costs $4.75 per kg.⏐ That is 2.5% more.",
    "Update to v3.2.1 and edit setup.cfg first.⏐ Then call pandas.DataFrame on it.",
    "Go to https://example.org/a.B?x=1.⏐ Write to jo.Smith@example.org.⏐ We answer fast.",
    'He said, "Leave it."⏐ She did.',
    '"Is it far?" she asked.⏐ "Not very," he said.',
    "It works (most of the time).⏐ (We checked.)⏐ Use it.",
    "1. Mix the flour.⏐ Add water.⏐\n2. Bake it.",
    "You need:⏐\n- two eggs⏐\n- some milk⏐\n* [x] a pan",
    "Call `a.run(). Then` twice.⏐ It is **very fast.**⏐ Try it.",
    "We know $n! = 6. X$ here.⏐ It costs $5.⏐ The other costs $6.",
    "``It is late,'' he said.⏐ They left.⏐ ``Fine,'' she said.",
    "The river runs through the old town and\nunder three bridges before it reaches the\nNorth Sea.⏐ It floods often.",
    "Name: Ada Byrne⏐\nCity: Cork⏐\nRole: Engineer",
    "The shop was shut.⏐The owner had left.",
    "i got home late.⏐ the bus never came.⏐ can you call me?",
    "We won! 🎉⏐ The party is tonight.",
    "Das Fest ist am 3. Mai in Bonn.⏐ Es gibt z. B. Kuchen.",
    "Il a crié : « Attention ! »⏐ Personne n'a bougé.",
    "¿Dónde está la Sra. Ruiz?⏐ ¡No lo sé!",
    "Il dott. Bianchi è arrivato.⏐ La riunione comincia.",
    "O Sr. Costa chegou cedo.⏐ A reunião começou.",
    "Роман написал Л. Н. Толстой в 1869 г. в деревне.⏐ Он очень длинный.",
    "我们明天出发。⏐你准备好了吗？⏐太好了！",
    "彼は「もう帰る！」と言った。⏐誰も止めなかった。",
    "बारिश हो रही है।⏐ क्या तुम आओगे?⏐ मैं घर पर हूँ।",
    "The call returns `None` when it fails.⏐ It can be set to `None`.⏐ `size` is optional.",
    "Pass the `mode=...` option to the reader.⏐ Read [the notes. They help](https://example.org/a.B) first.",
    "The log keeps each line until the disk is full, and it then asks the owner for\nmore room\nbefore it goes on.",
    "After any change to the list of hosts that the tool is allowed to reach, the owner\nMUST restart it.",
    "1. Wash the pears⏐ 2. Slice them thinly⏐ 3. Serve cold",
    "Thanks for the report⏐ 03/14/2001 09:15 AM",
    "1. Multiply it by 2.⏐ Then add the rest.",
    "She finished her Ph.D.⏐ Anna was proud of her.",
    "<ul><li>Feed the cat</li>⏐<li>Lock the door.</li></ul>⏐<p>It is <b>late.</b>⏐ <i>Go</i> now.</p>",
    "To do:⏐\n➤ pay the rent⏐\n➤ call the bank",
    "他写了《再见吧！朋友》这本书。⏐很多人读过。",
    "我们计划在明年春天之前完成这座大桥的全部\n工程，然后再修建两条新的公路。⏐费用还不清楚。",
    "おはよう。⏐とても寒いですね。",
    "Πού είναι ο σταθμός;⏐ Είναι κοντά.",
    "ዛሬ ዝናብ ነው።⏐ ነገ እንሄዳለን።",
    "Rođen je 5. svibnja 1971. godine u Splitu.⏐ Danas živi u Zagrebu.",
    "وصل القطار متأخرا.⏐ هل رأيت أحمد؟⏐ لم أره اليوم.",
]
FRAGMENTS = [
    *"Hello|the cat|Dr|It|A|x|3|U.S|e.g|No|www.a.org/x|https://|是|と|🙂|The end|Smith|of the|was seen today".split(
        "|"
    ),
    *'. ~. ~ ~ ~\n~\n\n~\r\n~\r~.~!~?~。~:~"~(~)~[~]~](~@~\0~\t~    ~\f~\ufeff~;~ไป~2. '.split("~"),
    *"`,```,```py\n,~~~,$,$$,\\[,\\],\\(,\\),# ,- ,1. ,| ,> ,---,===,**,_,|-|,[a]: ,![,[^".split(","),
    *"<b>,</b>,<p>,</p>,<,>,<pre>,</pre>,<!--,-->,<h1>,</h1>,<br>,&nbsp;,&quot;".split(","),
]
TEXTS = st.one_of(st.text(st.characters()), st.lists(st.sampled_from(FRAGMENTS), max_size=60).map("".join))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("case", CASES)
def test_expected_boundaries(segmenter, case, newline):
    case = case.replace("\n", newline)
    sentences = segmenter.segment(case.replace("⏐", ""))
    assert [sentence.text for sentence in sentences] == [expected.strip() for expected in case.split("⏐")]


def test_structural_unit_kinds(segmenter):
    units = [
        ("heading", "## Step 1. Set up"),
        ("prose", "Run this:"),
        ("code", "````md\nOne. Two.\n\n```\ninner\n```\n````"),
        ("math", "$$\na = 1. B = 2\n- c\n$$"),
        ("math", "\\begin{align}\nx &= 1. \\\\\nY &= 2\n\\end{align}"),
        ("table", "| One. Two. | b |"),
        ("table", "|---|---|"),
        ("rule", "* * *"),
        ("heading", "Results\n======="),
        ("code", "~~~\nNever closed. At all."),
    ]
    assert [(s.kind, s.text) for s in segmenter.segment("\n".join(text for _, text in units))] == units


@given(TEXTS)
def test_sentences_cover_all_non_whitespace_characters(segmenter, text):
    sentences = segmenter.segment(text)
    assert all(s.text and s.text == text[s.start : s.end] == s.text.strip() for s in sentences)
    assert all(previous.end <= current.start for previous, current in pairwise(sentences))
    assert "".join("".join(s.text for s in sentences).split()) == "".join(text.split())


@given(st.lists(TEXTS, max_size=6))
def test_segment_many_matches_segment(segmenter, texts):
    assert list(segmenter.segment_many(texts)) == [segmenter.segment(text) for text in texts]


@pytest.mark.parametrize("threads", [1, 3])
def test_segment_many_preserves_order_across_threads(segmenter, threads):
    texts = [f"Text {index} is here. " * (index % 90) for index in range(1500)]
    assert list(segmenter.segment_many(texts, threads=threads)) == list(map(segmenter.segment, texts))


def test_sentence_supports_hashing_pickling_and_replace(segmenter):
    [sentence] = segmenter.segment("One.")
    assert {sentence} == {(0, 4, "One.", "prose")} == {pickle.loads(pickle.dumps(sentence))}
    assert sentence._replace(start=1).start == 1


@pytest.mark.parametrize(
    "fragment",
    [
        "a",
        ".",
        "(",
        "[",
        '"',
        "`",
        "```\n",
        "$",
        "\\[\n",
        "\n",
        " ",
        "a. ",
        "> ",
        "*",
        "@a",
        "://",
        "<a b='",
        "<!--",
        "](",
        "- ",
        "|-",
        "1. ",
        "&#",
    ],
)
def test_degenerate_input_preserves_characters(segmenter, fragment):
    text = fragment * 200_000
    assert "".join("".join(s.text for s in segmenter.segment(text)).split()) == "".join(text.split())


def test_custom_abbreviations_pickle_round_trip(segmenter):
    text = "Ask the Quartermr. Jones has the keys. The postquartermr. He left."
    unpickled = pickle.loads(pickle.dumps(Segmenter(abbreviations=["quartermr"])))
    assert (len(segmenter.segment(text)), len(unpickled.segment(text))) == (4, 3)


def test_segment_many_is_lazy_and_non_strings_are_rejected(segmenter):
    assert next(segmenter.segment_many(iter(lambda: "One more.", None)))[0].text == "One more."
    with pytest.raises(TypeError, match="not a single string"):
        segmenter.segment_many("A text.")
    with pytest.raises(TypeError, match="NoneType"):
        segmenter.segment(None)


@pytest.mark.parametrize("first_word", ["owl", "café", "“owl”", "🦉owl"])
def test_boundaries_do_not_depend_on_alignment(segmenter, first_word):
    sentences = [f"The {first_word} met Dr. Lee, and left.", "Was it `a. B` or not?", f"It was {'very' * 20} late."]
    for padding in range(1, 250):
        padded = [f"See the {'x' * padding} well-known map again.", *sentences]
        assert [sentence.text for sentence in segmenter.segment(" ".join(padded))] == padded


def test_boundaries_do_not_depend_on_the_previous_text(segmenter):
    texts = [case.replace("⏐", "") for case in CASES]
    expected = [next(segmenter.segment_many([text])) for text in texts]  # Each batch has new buffers and caches.
    for previous_text in ("", "1: " * 100, "`Word" * 100, "。！" * 100):
        for text, sentences in zip(texts, expected, strict=True):
            segmenter.segment(previous_text)
            assert segmenter.segment(text) == sentences


@pytest.mark.parametrize("suffix", ["é", "“", "🦉"])
@pytest.mark.parametrize("case", [case for case in CASES if case.isascii()])
def test_boundaries_do_not_depend_on_the_character_width(segmenter, case, suffix):
    text = case.replace("⏐", "")
    assert segmenter.segment(f"{text}\n\n{suffix}")[:-1] == segmenter.segment(text)


def test_sentence_behaves_like_constructed_one(segmenter):
    [sentence] = segmenter.segment("Owls hunt.")
    expected = Sentence(0, 10, "Owls hunt.", "prose")
    assert (type(sentence), sentence, hash(sentence)) == (Sentence, expected, hash(expected))
