"""Test the ranking rule of the NIPS 2003 challenge."""

from dataclasses import replace

import numpy as np
import pytest

from kit.data import ChallengeData, Entry
from kit.errors import InputError
from kit.metrics import rank_entries, score_entry

Y = np.tile([1, -1], 20)
# Features 0 to 99 are real and 100 to 199 are probes.
ONE = ChallengeData(
    "one", "made-up", X_test=np.eye(40, 200), y_test=Y, is_probe=np.arange(200) > 99
)
TWO = replace(ONE, name="two")


def entry(errors, real=100, probes=100):
    """Return an entry whose first rows are wrong. Six more errors are significant at 5%."""
    predictions = np.where(np.arange(40) < errors, -Y, Y)
    return Entry({"test": predictions}, features=np.r_[:real, 100 : 100 + probes])


ENTRIES = {
    "A": {"one": entry(0, 50, 50), "two": entry(12)},
    "B": {"one": entry(5, 94, 0), "two": entry(0)},  # 94 is more than 5% under 100
    "C": {"one": entry(2, 95, 0), "two": entry(0)},  # 95 is not
    "D": {"one": entry(6, 10, 0), "two": entry(0)},
    "E": {"one": entry(2, 95, 0), "two": entry(12)},
}


def test_a_table_worked_by_hand_with_every_tie_break():
    ranking = rank_entries(ENTRIES, [ONE, TWO])
    assert ranking.duels["one"].to_numpy().tolist() == [
        [0, -1, -1, 1, -1],
        [1, 0, 0, -1, 0],
        [1, 0, 0, -1, 0],
        [-1, 1, 1, 0, 1],
        [1, 0, 0, -1, 0],
    ]
    assert ranking.deciders["one"].loc["A"].tolist() == ["", "features", "probes", "BER", "probes"]
    assert ranking.deciders["one"].loc["B", "C"] == "tie"
    # Points on "one": -2, 0, 0, 2, 0. On "two": -3, 2, 2, 2, -3. Four rivals, two data sets.
    board = ranking.board
    assert board["score"].to_dict() == {"D": 0.5, "C": 0.25, "B": 0.25, "E": -0.375, "A": -0.625}
    assert board["rank"].to_dict() == {"D": 1, "C": 2, "B": 2, "E": 4, "A": 5}
    assert board.loc["A", ["BER", "AUC", "feature fraction", "probe fraction"]].tolist() == (
        pytest.approx([0.15, 0.85, 0.75, 0.5])
    )
    assert rank_entries(dict(reversed(ENTRIES.items())), [TWO, ONE]).board.equals(board)


def test_labels_of_0_and_1_give_the_same_duels():
    signed, binary = (rank_entries(ENTRIES, [replace(ONE, y_test=y)]) for y in (Y, Y.clip(0)))
    assert binary.deciders["one"].equals(signed.deciders["one"])


def test_without_a_key_probes_break_no_tie():
    ranking = rank_entries(ENTRIES, [replace(ONE, is_probe=None)])
    assert ranking.deciders["one"].loc["A", "C"] == "tie"
    assert ranking.board["probe fraction"].isna().all()


def test_invalid_entries_are_unranked_with_a_reason_and_change_no_score():
    bad = {
        "NaN": {"one": Entry({"test": np.where(Y > 0, np.nan, Y)}), "two": entry(0)},
        "short": {"one": Entry({"test": Y[1:]}), "two": entry(0)},
        "half": {"one": entry(0)},
    }
    ranking = rank_entries(ENTRIES | bad, [ONE, TWO])
    assert ranking.board.equals(rank_entries(ENTRIES, [ONE, TWO]).board)
    assert "not nan" in ranking.unranked["NaN"]
    assert "39 rows" in ranking.unranked["short"]
    assert "no results for two" in ranking.unranked["half"]


def test_one_entry_or_none_still_gives_a_board():
    assert rank_entries({"A": ENTRIES["A"]}, [ONE]).board[["rank", "score"]].values.tolist() == [
        [1, 0]
    ]
    assert rank_entries({}, [ONE]).board.empty


def test_missing_labels_are_the_organiser_s_fault():
    with pytest.raises(InputError, match="one has no test labels"):
        rank_entries(ENTRIES, [replace(ONE, y_test=None)])


def test_the_auc_ranks_by_prediction_times_confidence():
    timid = Entry({"test": -np.ones(40, dtype=int)}, {"test": np.where(Y > 0, 0.1, 2.0)})
    assert score_entry(timid, ONE)[["BER", "AUC", "features"]].tolist() == [0.5, 1, 200]


def test_stability_equals_ranking_each_smaller_field_afresh():
    ranking = rank_entries(ENTRIES, [ONE, TWO])
    draws = ranking.stability(top=2, n_draws=200)
    fields = [["D", "C", *rest] for rest in ("", "A", "B", "E", "AB", "AE", "BE", "ABE")]
    boards = [rank_entries({n: ENTRIES[n] for n in f}, [ONE, TWO]).board for f in fields]
    expected = {tuple(board.loc[["D", "C"], "rank"]) for board in boards}
    assert set(map(tuple, draws.to_numpy())) == expected
    assert len(expected) > 1


def test_a_data_sets_name_may_be_in_capitals():
    shouted = {name: {k.upper(): v for k, v in parts.items()} for name, parts in ENTRIES.items()}
    assert rank_entries(shouted, [ONE, TWO]).board.equals(rank_entries(ENTRIES, [ONE, TWO]).board)


def test_a_duel_counts_groups_where_the_data_has_them():
    # Ten rows are wrong, but they are the copies of two images.
    wrong = np.where(np.arange(40) < 10, -Y, Y)
    entries = {
        "exact": {"one": Entry({"test": Y})},
        "lean": {"one": Entry({"test": wrong}, features=np.arange(3))},
    }
    images = replace(ONE, groups={"test": np.arange(40) // 10 * 2 + np.arange(40) % 2})
    assert rank_entries(entries, [ONE]).board.index[0] == "exact"
    assert rank_entries(entries, [images]).board.index[0] == "lean"
