"""The kinds of stored directory, and the migrations of their manifests from format version 1 to the current one.

To change the format of a kind, append a migration. Migrations run in memory: opening a directory never rewrites it.
"""

from collections.abc import Callable
from typing import Any

Manifest = dict[str, Any]
Migration = Callable[[Manifest], Manifest]


def _add_choices_setting(manifest: Manifest) -> Manifest:
    """Set `choices`, which version 1 omitted or stored as null for a run that listed the choices."""
    settings = manifest.get("settings", {})
    return manifest | {"settings": settings | {"choices": settings.get("choices") or "listed"}}


def _add_feature_layout(manifest: Manifest) -> Manifest:
    """Add `edition` and `layout`, which version 1 omitted because it had a single feature layout."""
    gap_features = {"ending": 140, "spacing": 28, "opening": 44}
    word_features = {"shapes": [396] * 5, "groups": [30] * 5, "marks": [256] * 4}
    distance_features = {"since_stops": [13] * 2, "since_bracket": 13, "since_quote": 13, "since_capital": 13}
    line_features = {"line_length": 34, "line_change": 20}
    return manifest | {"edition": 1, "layout": gap_features | word_features | distance_features | line_features}


def _add_settings(manifest: Manifest, defaults: dict[str, Any]) -> Manifest:
    return manifest | {"settings": defaults | manifest.get("settings", {})}


def _add_bootstrap_hyperparameters(manifest: Manifest) -> Manifest:
    """Add the hyperparameters that were constants in version 1."""
    hyperparameters = {
        "generator_learning_rate": 2e-4,
        "generator_top_k": 40,
        "generator_temperature": 0.8,
        "max_tail_tokens": 24,
        "min_steps": 150,
        "replay_ratio": 0.5,
        "min_head_learning_rate": 5e-4,
    }
    return _add_settings(manifest, hyperparameters)


def _add_downstream_hyperparameters(manifest: Manifest) -> Manifest:
    """Add the hyperparameters that were constants in version 2."""
    hyperparameters = {
        "shot_batch_size": 8,
        "shot_learning_rate": 3e-4,
        "max_answer_tokens": 12,
        "max_tail_tokens": 24,
        "top_k": 40,
        "temperature": 0.8,
    }
    return _add_settings(manifest, hyperparameters)


def _add_teach_hyperparameters(manifest: Manifest) -> Manifest:
    """Add the hyperparameters that were constants in version 1."""
    hyperparameters = {
        "tokens_per_document_token": 25,
        "min_tokens": 20000,
        "cues_per_round": 12,
        "cue_noise": 0.85,
        "topic_dropout": 0.12,
        "topic_group_size": 4,
        "text_window_tokens": 120,
        "pack_tokens": 192,
        "token_fractions": [0.77, 0.08, 0.12, 0.03],
        "loss_fractions": [0.4, 0.04, 0.55, 0.01],
        "max_replay_tokens": 200000,
        "replay_sample_tokens": 64,
        "replay_top_k": 48,
        "replay_chat_interval": 5,
        "max_replay_validation_rows": 48,
        "frozen_layer_fraction": 0.2,
        "preconditioner_rank": 256,
        "preconditioner_packs": 32,
        "relative_learning_rate": 0.008,
        "warmup_steps": 8,
        "decay_fraction": 0.5,
        "adam_beta2": 0.98,
        "interpolation_fractions": [0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5],
        "max_replay_loss_increase": 0.17,
        "held_out_fraction": 0.25,
        "max_held_out_questions": 300,
        "max_answer_tokens": 32,
        "max_other_texts": 200,
        "max_other_tokens": 256,
    }
    return _add_settings(manifest, hyperparameters)


def _add_teach_precision(manifest: Manifest) -> Manifest:
    """Add the options that version 2 did not have."""
    return _add_settings(manifest, {"dtype": "auto", "load_in_4bit": False, "added_rows": None})


def _add_teach_answer_formats(manifest: Manifest) -> Manifest:
    """Add the hyperparameters of version 4. Version 3 trained only short answers, and no abstention."""
    hyperparameters = {
        "abstain": False,
        "full_sentences": False,
        "brief_fraction": 0.7,
        "negative_ratio": 0.1,
        "negative_weight": 3,
        "max_plain_questions": 50,
        "max_chat_tokens": 96,
    }
    return _add_settings(manifest, hyperparameters)


def _add_teach_openings_and_rate_scaling(manifest: Manifest) -> Manifest:
    """Add the hyperparameters of version 5. Version 4 replayed no openings, and did not scale its learning rate."""
    hyperparameters = {
        "opening_token_fraction": 0,
        "opening_loss_fraction": 0.1,
        "learning_rate_batch_count": 150,
        "learning_rate_exponent": 0,
    }
    return _add_settings(manifest, hyperparameters)


MIGRATIONS: dict[str, list[Migration]] = {
    "segmenter": [_add_feature_layout],
    "splitter": [],
    "span network": [],
    "reader": [],
    "index": [],
    "fine-tuned model": [],
    "bootstrap run": [_add_bootstrap_hyperparameters],
    "corpus run": [],
    "teach run": [
        _add_teach_hyperparameters,
        _add_teach_precision,
        _add_teach_answer_formats,
        _add_teach_openings_and_rate_scaling,
    ],
    "downstream run": [_add_choices_setting, _add_downstream_hyperparameters],
    "attention study": [],
    "comparison": [],
}


def get_format_version(kind: str) -> int:
    """Return the format version in which this release writes `kind`."""
    return len(MIGRATIONS[kind]) + 1


def migrate_manifest(manifest: Manifest, version: int) -> Manifest:
    """Return `manifest` converted from format `version` to the current format."""
    for migration in MIGRATIONS[manifest["kind"]][max(version, 1) - 1 :]:
        manifest = migration(manifest)
    return manifest
