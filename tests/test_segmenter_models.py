import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sentwise import Segmenter, SentwiseError
from sentwise.boundaries.classifier import BUNDLED_SEGMENTER_DIRECTORY, load_bundled_classifier, load_classifier
from sentwise.boundaries.prefilter import PREFILTER_PATH

# A small model written by release 0.1.0. The adjacent .jsonl file holds that release's boundaries for sample texts.
FORMAT_1_DIRECTORY = Path(__file__).parent / "data" / "segmenter-format-1"


def test_format_1_model_reproduces_stored_boundaries():
    segmenter = Segmenter(FORMAT_1_DIRECTORY)
    rows = [
        json.loads(line) for line in FORMAT_1_DIRECTORY.with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    ]
    assert sum(len(row["ends"]) for row in rows) > 80
    assert [[s.end for s in segmenter.segment(row["text"])] for row in rows] == [row["ends"] for row in rows]


def set_first_entry_field(lexicon, name, value):
    lexicon[name][0] = value
    return lexicon


@pytest.mark.parametrize(
    "model_directory", [FORMAT_1_DIRECTORY, BUNDLED_SEGMENTER_DIRECTORY], ids=["format 1", "bundled"]
)
@pytest.mark.parametrize(
    ("array_name", "transform"),
    [
        ("table", lambda table: table[1:]),
        ("table", lambda table: np.concatenate([table[:1], table])),
        ("table", lambda table: table[:, :16]),
        ("table", lambda table: table.astype(np.float32)),
        ("output", lambda output: output[1:]),
        ("lexicon", lambda lexicon: set_first_entry_field(lexicon, "row", 65_000)),
        ("lexicon", lambda lexicon: set_first_entry_field(lexicon, "group", 200)),
        ("lexicon", lambda lexicon: lexicon["key"]),
    ],
)
def test_invalid_weight_arrays_are_rejected(tmp_path, model_directory, array_name, transform):
    shutil.copy(model_directory / "sentwise.json", tmp_path)
    with np.load(model_directory / "weights.npz") as arrays:
        np.savez(tmp_path / "weights.npz", **{**arrays, array_name: transform(arrays[array_name])})
    with pytest.raises(SentwiseError, match="cannot load the segmenter"):
        Segmenter(tmp_path)


@pytest.mark.parametrize(
    "transform",
    [
        lambda layout: dict(reversed(layout.items())),
        lambda layout: layout | {"ending": layout["ending"] + 1, "spacing": layout["spacing"] - 1},
        lambda layout: layout | {"from_a_later_release": 0},
    ],
)
def test_incompatible_feature_layout_is_rejected(tmp_path, transform):
    shutil.copy(BUNDLED_SEGMENTER_DIRECTORY / "weights.npz", tmp_path)
    manifest = json.loads((BUNDLED_SEGMENTER_DIRECTORY / "sentwise.json").read_text())
    (tmp_path / "sentwise.json").write_text(json.dumps(manifest | {"layout": transform(manifest["layout"])}))
    with pytest.raises(SentwiseError, match="does not match this release's feature layout"):
        Segmenter(tmp_path)


def copy_bundled_classifier(model_directory, prefilter_arrays):
    """Copy the bundled classifier and its prefilter, in which `prefilter_arrays` replace the stored arrays."""
    for name in ("sentwise.json", "weights.npz"):
        shutil.copy(BUNDLED_SEGMENTER_DIRECTORY / name, model_directory)
    (model_directory / PREFILTER_PATH).parent.mkdir()
    with np.load(BUNDLED_SEGMENTER_DIRECTORY / PREFILTER_PATH) as arrays:
        np.savez(model_directory / PREFILTER_PATH, **{**arrays, **prefilter_arrays})


def test_prefilter_agrees_with_the_classifier():
    classifier = load_bundled_classifier()
    prefilter = classifier.prefilter
    text = "\n\n".join(path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parents[1].glob("docs/*.md")))

    def find_ends(prefilter):
        return {sentence.end for sentence in replace(classifier, prefilter=prefilter).kernel.segment_text(text, None)}

    expected_ends = find_ends(None)
    assert len(find_ends(prefilter) ^ expected_ends) < 0.005 * len(expected_ends)
    # Negated weights invert each decision of the prefilter, which shows that it makes many.
    assert len(find_ends(replace(prefilter, output=-prefilter.output)) ^ expected_ends) > 0.02 * len(expected_ends)


def test_prefilter_of_another_classifier_is_ignored(tmp_path):
    copy_bundled_classifier(tmp_path, {})
    classifier = load_classifier(tmp_path)
    assert classifier.prefilter is not None
    np.savez(tmp_path / "weights.npz", lexicon=classifier.lexicon, table=-classifier.table, output=classifier.output)
    assert load_classifier(tmp_path).prefilter is None


@pytest.mark.parametrize(
    "arrays",
    [
        {"table": np.zeros((10, 16), np.int16)},
        {"output": np.zeros(16, np.float32)},
        {"feature_indices": np.arange(15)},
        {"feature_indices": np.arange(16) - 1},
        {"feature_indices": np.arange(16) + 40},
        {"threshold": -1},
    ],
)
def test_invalid_prefilter_is_rejected(tmp_path, arrays):
    copy_bundled_classifier(tmp_path, arrays)
    with pytest.raises(SentwiseError, match="cannot load the segmenter"):
        Segmenter(tmp_path)
