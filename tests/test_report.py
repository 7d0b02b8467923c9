import csv

import pytest
from commands import invoke_cli
from conftest import write_jsonl

from sentwise.errors import SentwiseError
from sentwise.report import sample

MARKUP = "🦉 </script><img src=x onerror=\"document.title='run'\"> <!-- hello"
NOTES = "# Owls\n\nHello! Owls eat mice. Why?\n\n```\nx = 1\n```\n"
NARROW_VIEWPORT = {"width": 390, "height": 800}


def open_report(page, output_directory, *arguments):
    """Write a report, load it in `page`, and return the text of its totals."""
    invoke_cli("report", *arguments, "-o", output_directory / "report.html")
    page.goto((output_directory / "report.html").as_uri())
    return page.locator("#totals").text_content()


def make_fact_row(document_id, start, prefix, tail, confidence=0.9, **extra_fields):
    sentence = f"{prefix} {tail}."
    tail_start = start + len(prefix) + 1
    row = {"id": document_id, "start": start, "end": start + len(sentence), "sentence": sentence, "prefix": prefix}
    return row | {"tail": tail, "tail_start": tail_start, "confidence": confidence} | extra_fields


def get_labels(page):
    script = "(elements) => elements.map((element) => getComputedStyle(element, '::before').content)"
    return page.locator(".sentence").evaluate_all(script)


def get_highlighted_texts(page, name="match"):
    script = """(name) => [...CSS.highlights.get(name)].map((bounds) => {
        const range = new Range();
        range.setStart(bounds.startContainer, bounds.startOffset);
        range.setEnd(bounds.endContainer, bounds.endOffset);
        return range.toString();
    })"""
    return page.evaluate(script, name)


def is_current_match_visible(page):
    """Return whether the current match is between the controls and the bottom of the viewport, once layout settles."""
    return page.evaluate("""async () => {
        for (let frame = 0; frame < 3; frame += 1) await new Promise(requestAnimationFrame);
        const { top, bottom } = getRangeBounds([...CSS.highlights.get("current-match")][0]);
        return top >= document.querySelector(".controls").getBoundingClientRect().bottom && bottom <= innerHeight;
    }""")


def make_chunk_row(document_id, start, text, headings=()):
    return {"id": document_id, "start": start, "end": start + len(text), "text": text, "headings": list(headings)}


def get_chunk_texts(page):
    return page.locator(".chunk").evaluate_all("(chunks) => chunks.map((chunk) => chunk.lastChild.textContent)")


def is_within_viewport_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_markup_is_escaped_and_page_fits_narrow_viewport(tmp_path, page):
    records = [{"id": "<b>", "text": f"{MARKUP}\n\nOwls eat mice."}, {"text": "Bees make honey."}, {"x" * 200: MARKUP}]
    source = write_jsonl(tmp_path / "a.jsonl", records)
    invoke_cli("split", source, "--spans", "--on-error", "skip", "-o", tmp_path / "facts.jsonl")
    page.set_viewport_size(NARROW_VIEWPORT)
    open_report(page, tmp_path, tmp_path / "facts.jsonl", "--source", source)
    assert page.locator("article p").first.text_content() == f"{MARKUP}\n\nOwls eat mice."
    assert (page.title(), page.locator("img, b").count()) == ("sentwise report", 0)
    assert page.locator(".tail").all_text_contents()[-2:] == ["mice", "honey"]
    page.locator("#skipped summary").click()
    assert "line 3" in page.locator("#skipped").inner_text()
    assert is_within_viewport_width(page)
    page.locator("#search").fill("HONEY")
    assert page.locator("article:visible p").all_text_contents() == ["Bees make honey."]


def test_kind_labels_and_sentences_without_facts(tmp_path, page):
    notes = tmp_path / "notes.md"
    notes.write_text(NOTES)
    expected = ['"heading"', "none", "none", "none", '"code"']
    invoke_cli("sentences", notes, "-o", tmp_path / "all.csv")
    assert "1 document, 5 sentences (1 heading, 1 code)" in open_report(page, tmp_path, tmp_path / "all.csv")
    assert get_labels(page) == expected
    facts = write_jsonl(tmp_path / "facts.jsonl", [make_fact_row("elsewhere/notes.md:1", 15, "Owls eat", "mice")])
    assert "5 sentences (1 heading, 1 code), 1 fact" in open_report(page, tmp_path, facts, "--source", notes)
    assert (get_labels(page), page.locator("article p").text_content()) == (expected, NOTES)
    totals = open_report(page, tmp_path, facts)
    assert "1 document with a fact, 1 fact" in totals
    assert "omit sentences with no fact" in totals


def test_chunks_are_labelled_with_headings(tmp_path, page):
    chunks = [(0, "# Owls\n\nHello!", ["Owls"]), (8, "Hello! Owls eat mice.", ["Owls", "Food"]), (40, "- More", [])]
    rows = [make_chunk_row("a", *chunk) for chunk in chunks]
    assert "1 document, 3 chunks" in open_report(page, tmp_path, write_jsonl(tmp_path / "chunks.jsonl", rows))
    assert get_chunk_texts(page) == [text for _, text, _ in chunks]
    assert page.locator(".heading-path").all_text_contents() == ["Owls", "Owls › Food"]
    (tmp_path / "notes.md").write_text(NOTES)
    invoke_cli("chunk", tmp_path / "notes.md", "--size", 25, "-o", tmp_path / "chunks.csv")
    texts = [row["text"] for row in csv.DictReader((tmp_path / "chunks.csv").open(newline=""))]
    open_report(page, tmp_path, tmp_path / "chunks.csv", "--source", tmp_path / "notes.md")
    assert get_chunk_texts(page) == texts


def test_threshold_applies_per_span_and_after_back_navigation(tmp_path, page):
    spans = [{"start": 0, "end": 4, "confidence": 0.2}, {"start": 9, "end": 13, "confidence": 0.8}]
    open_report(
        page,
        tmp_path,
        write_jsonl(tmp_path / "facts.jsonl", [make_fact_row(1, 0, "Owls eat", "mice", 0.4, spans=spans)]),
    )
    underlined = page.locator(".span:not(.span-below-threshold)")
    page.locator("#span-threshold").fill("10")
    assert (underlined.all_text_contents(), page.locator(".tail-below-threshold").count()) == (["Owls", "mice"], 0)
    page.locator("#span-threshold").fill("30")
    page.locator("#tail-threshold").fill("50")
    assert (underlined.all_text_contents(), page.locator(".tail-below-threshold").count()) == (["mice"], 1)
    assert "keeps 0 of 1 fact" in page.locator("#tail-threshold-status").text_content()
    assert "keeps 1 of 2 spans" in page.locator("#span-threshold-status").text_content()
    page.locator("#search").fill("zebra")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(100)
    threshold = int(page.locator("#tail-threshold").input_value()) / 100
    assert f"{threshold:.2f} keeps" in page.locator("#tail-threshold-status").text_content()
    expected_count = 0 if page.locator("#search").input_value() else 1
    assert page.locator("article:visible").count() == expected_count


def test_search_finds_unrendered_and_multiline_matches(tmp_path, page):
    text = "Owls eat mice. " * 300 + "The rare\nbird sang. It flew. " + "Bees hum. " * 300 + "A rare bird again."
    invoke_cli("sentences", write_jsonl(tmp_path / "a.jsonl", [{"text": text}]), "-o", tmp_path / "rows.jsonl")
    page.set_viewport_size(NARROW_VIEWPORT)
    open_report(page, tmp_path, tmp_path / "rows.jsonl")
    page.locator("#search").fill("rare  bird")
    for match_number, expected in enumerate(["rare\nbird", "rare bird"], 1):
        assert get_highlighted_texts(page, "current-match") == [expected]
        assert is_current_match_visible(page)
        assert page.locator("#search-status").text_content() == f"match {match_number} of 2"
        page.locator("#search").press("Enter")
    page.locator("#search").fill("sang. it")
    assert get_highlighted_texts(page) == ["sang. It"]


def test_search_marks_the_phrase_in_chunks_and_headings(tmp_path, page):
    filler = "Owls eat mice. " * 200
    rows = [make_chunk_row(f"manual-{index}", 0, f"{filler}Don’t open it. {filler * 3}") for index in range(12)]
    text = "The “safe” mode costs $5 (net) at the cafe\u0301, 2–3 times. İ 🦉 Re\u00adset it."
    rows += [make_chunk_row("long", index * 10, "Bees hum.") for index in range(100)]
    rows += [make_chunk_row("long", 1000, text, ["Setup", "Owner’s guide"]), make_chunk_row("long", 2000, "Bees hum.")]
    page.set_viewport_size(NARROW_VIEWPORT)
    open_report(page, tmp_path, write_jsonl(tmp_path / "chunks.jsonl", rows))
    search = page.locator("#search")

    search.fill("bees")
    assert len(get_highlighted_texts(page)) == 60
    page.get_by_role("button", name="Show more").click()
    assert get_highlighted_texts(page) == ["Bees"] * 101

    search.fill("don't open")
    assert get_highlighted_texts(page) == ["Don’t open"] * 12
    assert is_current_match_visible(page)
    search.press("Shift+Enter")
    assert page.locator("#search-status").text_content() == "match 12 of 12"
    assert is_current_match_visible(page)

    expected_by_query = {
        "owner's GUIDE": "Owner’s guide",
        '"safe"': "“safe”",
        "$5 (net)": "$5 (net)",
        "café, 2-3": "cafe\u0301, 2–3",
        "🦉 reset": "🦉 Re\u00adset",
        "manual-11": "manual-11",
    }
    for query, expected in expected_by_query.items():
        search.fill(query)
        assert get_highlighted_texts(page) == [expected]
    search.fill("")
    assert (get_highlighted_texts(page), page.locator("article:not([hidden])").count()) == ([], 13)


def test_initial_span_threshold_underlines_a_minority_of_the_text(tmp_path, page):
    spans = [(0, 14, 0.12), (0, 33, 0.06), (19, 33, 0.18), (34, 38, 0.3)]
    spans = [{"start": start, "end": end, "confidence": confidence} for start, end, confidence in spans]
    row = make_fact_row(1, 0, "The barn owls, who hunt at night,", "rest", spans=spans)
    open_report(page, tmp_path, write_jsonl(tmp_path / "facts.jsonl", [row]))
    assert page.locator(".span:not(.span-below-threshold)").all_text_contents() == ["rest"]
    assert page.locator("#span-threshold-status").text_content() == " 0.20 keeps 1 of 4 spans"


def test_quiz_sources_search_and_filters(tmp_path, page):
    pairs = [("What’s the port?", "8080", "cell", 0.9), ("Who keeps bees?", "Nora", "question", 0.4)]
    rows = [
        {"id": "a", "start": 12, "end": 16, "topic": "<b>Hive", "kind": kind, "score": score}
        | {"messages": [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]}
        for question, answer, kind, score in pairs
    ]
    rows[1] |= {"id": "b", "context": "On Sundays, Nora keeps bees."}
    source = write_jsonl(tmp_path / "a.jsonl", [{"id": "a", "text": "The port is 8080.\n\nAnother paragraph."}])
    rows_path = write_jsonl(tmp_path / "quiz.jsonl", rows)
    invoke_cli("report", rows_path, "--source", source, "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("mark").all_text_contents() == ["8080", "Nora"]
    assert page.locator("p:has(mark)").all_text_contents() == ["The port is 8080.", "On Sundays, Nora keeps bees."]
    questions = page.locator("article:not([hidden]) b")
    page.get_by_label("Search").fill("what's")
    assert (questions.all_text_contents(), get_highlighted_texts(page)) == (["What’s the port?"], ["What’s"])
    page.get_by_label("Search").fill("")
    page.get_by_label("Kind").select_option("question")
    assert questions.all_text_contents() == ["Who keeps bees?"]
    page.get_by_label("Minimum score").fill("0.5")
    assert questions.count() == 0


def test_corpus_report_has_no_input_text_without_source(tmp_path):
    source = write_jsonl(tmp_path / "in/a.jsonl", [{"text": "Owls eat mice. Is the password swordfish?"}])
    invoke_cli("corpus", "split", tmp_path / "in", "--workers", 1, "-o", tmp_path / "run")
    output = tmp_path / "report.html"
    invoke_cli("report", tmp_path / "run", "-o", output)
    assert "Owls eat" in output.read_text()
    assert "swordfish" not in output.read_text()
    invoke_cli("report", tmp_path / "run", "--source", tmp_path / "in", "-o", output)
    assert "swordfish" in output.read_text()
    with pytest.raises(SentwiseError, match="also an input"):
        invoke_cli("report", tmp_path / "run", "-o", source)


def test_large_run_is_sampled_with_notice(tmp_path, page, monkeypatch):
    monkeypatch.setattr(sample, "MAX_CHARACTERS", 100_000)
    write_jsonl(tmp_path / "in/a.jsonl", [{"text": "Owls eat mice. Why? " * 5}] * 600)
    invoke_cli("corpus", "split", tmp_path / "in", "--workers", 1, "-o", tmp_path / "run")
    totals = open_report(page, tmp_path, tmp_path / "run")
    assert "600 documents, 6,000 sentences, 3,000 facts" in totals
    assert "random sample of 500 documents. Long documents are truncated." in totals
    assert page.locator("article").count() == 500
    page.locator("#search").fill("zebra")
    assert page.locator("#search-status").text_content() == "no match, in the part of the run that is on this page"


def test_documents_with_duplicate_ids_are_not_merged(tmp_path, page):
    texts = ["Owls eat mice.", "Bees make honey.", "Oh! Well, hello there! Cats eat fish."]
    source = write_jsonl(tmp_path / "a.jsonl", [{"id": 1, "text": text} for text in texts])
    rows = [
        make_fact_row(1, 0, "Owls eat", "mice"),
        make_fact_row(1, 0, "Bees make", "honey"),
        make_fact_row(1, 23, "Cats eat", "fish"),
    ]
    assert "3 documents" in open_report(page, tmp_path, write_jsonl(tmp_path / "facts.jsonl", rows), "--source", source)
    assert page.locator("article p").all_text_contents() == texts
    invoke_cli("sentences", source, "-o", tmp_path / "rows.jsonl")
    assert "3 documents" in open_report(page, tmp_path, tmp_path / "rows.jsonl")


def test_mismatched_source_and_input_overwrite_are_rejected(tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [{"id": 1, "text": "Owls eat rats."}])
    facts = write_jsonl(tmp_path / "facts.jsonl", [make_fact_row(1, 0, "Owls eat", "mice")])
    with pytest.raises(SentwiseError, match="the source has no document with the id and text"):
        invoke_cli("report", facts, "--source", source, "-o", tmp_path / "report.html")
    for output in source, facts:
        with pytest.raises(SentwiseError, match="also an input"):
            invoke_cli("report", facts, "--source", source, "-o", output)


def test_wide_table_fits_narrow_viewport(tmp_path, page):
    header = ["arm", "score", "difference", "p", "extra tokens", "wrote it", "empty answers", "verdict"]
    invoke_cli("sentences", write_jsonl(tmp_path / "a.jsonl", [{"text": "Hi."}]), "-o", tmp_path / "rows.jsonl")
    page.set_viewport_size(NARROW_VIEWPORT)
    open_report(page, tmp_path, tmp_path / "rows.jsonl")
    page.evaluate(
        "(header) => document.body.append(createTable(header, [header.map(() => '-12.5 (-20.1 to +3.2)')]))", header
    )
    assert is_within_viewport_width(page)
    label = page.locator("td").last.evaluate("(cell) => getComputedStyle(cell, '::before').content")
    assert label.startswith('"verdict')
