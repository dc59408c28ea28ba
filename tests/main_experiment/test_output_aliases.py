"""The hidden names that the published table scripts have for their outputs."""

from pathlib import Path

import pytest

from tests.main_experiment.test_entry_points import call


@pytest.mark.parametrize(
    ("grouping", "flags"),
    [
        ("domain", "--output_png_exact t.png --output_png no.png --output_tsv no.tsv --output_tsv_kendall t.tsv"),
        ("difficulty", "--output_png_k t.png --output_tsv_exact=t.tsv"),
        ("domain", "--output_p t.png --output_ts=t.tsv"),
    ],
)
def test_an_alias_beats_the_plain_flag_and_abbreviations_still_work(run, grouping, flags):
    run()
    assert call(f"stats_accuracy_by_{grouping}", *flags.split())[0] == 0
    assert sorted(path.name for path in Path().glob("*.*")) == ["t.png", "t.tsv"]


def test_the_aliases_are_hidden_and_two_of_a_kind_are_an_error():
    code, _, err = call("stats_accuracy_by_domain", "--output_tsv_exact", "a", "--output_tsv_kendall", "b")
    assert (code, "give only one" in err) == (2, True)
    usage = call("stats_accuracy_by_domain", "--help")[1]
    assert not any(flag in usage for flag in ("png_exact", "tsv_kendall", "--output_p "))
