"""Test Dirichlet diffusion trees against values that were computed independently."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.cluster.hierarchy import cophenet, is_valid_linkage
from scipy.spatial.distance import squareform
from sklearn.datasets import make_blobs

from kit.errors import InputError
from kit.selection import DiffusionTreeClassifier, diffusion
from kit.selection import diffusion_chain as chain
from kit.selection.diffusion_tree import DiffusionTree

# Rows 0 and 1 diverge at time 0.6, and row 2 leaves them at 0.2.
THREE = np.array([[0, 1, 0.4, 2], [3, 2, 0.8, 3]])
FOUR = np.array([[0, 2, 0.2, 2], [4, 1, 0.5, 3], [5, 3, 0.7, 4]])
TIMES = np.array([0.6, 0.2])


def tree_of(linkage, x=None, scale=1.0, noise=0.1, c=1.0):
    """Build a tree. Without `x` it has no inputs, so its posterior equals its prior."""
    Z = np.empty((len(linkage) + 1, 0)) if x is None else np.array(x, float)[:, None]
    return DiffusionTree(linkage, Z, np.full(Z.shape[1], scale), np.full(Z.shape[1], noise), c)


def covariance(tree, column=0):
    """Return the covariance between the rows that the tree implies for one input."""
    shared_time = 1 - squareform(cophenet(tree.linkage()))
    return tree.scale[column] ** 2 * shared_time + tree.noise[column] ** 2 * np.eye(tree.n)


def sampled_tree(n=12):
    """Return a tree of random rows after five sweeps, and the random generator."""
    rng = np.random.default_rng(0)
    tree = chain.initial_tree(rng.normal(size=(n, 3)), rng)
    for _ in range(5):
        chain.sweep(tree, rng)
    return tree, rng


def test_the_prior_of_a_small_tree():
    over_time = tree_of(THREE).log_prior() - np.log(1 - TIMES).sum()
    assert over_time == pytest.approx(-0.5815754049)


def test_another_divergence_function_is_a_change_of_clock():
    rate = 0.5 + 1 / (1 - TIMES) + 0.25 / (1 - TIMES) ** 2
    integral = 0.5 * TIMES - np.log(1 - TIMES) + 0.25 * TIMES / (1 - TIMES)
    tree = tree_of(np.c_[THREE[:, :2], np.exp(-integral), THREE[:, 3]])
    assert tree.log_prior() + np.log(rate).sum() == pytest.approx(-0.1982911267)


@pytest.mark.parametrize(
    ("scale", "noise", "total", "variance"),
    [(1, 0, -3.7580254011, 0.2), (1.5, 0.3, -4.3349431187, 0.495)],
)
def test_the_likelihood_of_a_small_tree(scale, noise, total, variance):
    tree = tree_of(THREE, [1, 0.5, -1], scale, noise)
    assert tree.log_likelihood() == pytest.approx([total])
    assert np.ravel(tree.below[3]) * [scale, scale**2] == pytest.approx([0.75, variance])


def test_after_many_moves_the_likelihood_is_that_of_the_dense_normal():
    tree, _ = sampled_tree()
    assert is_valid_linkage(tree.linkage())
    dense = [
        stats.multivariate_normal(cov=covariance(tree, j)).logpdf(tree.Z[:, j]) for j in range(3)
    ]
    assert tree.log_likelihood() == pytest.approx(dense)


def test_a_graft_changes_the_whole_posterior_as_its_density_says():
    tree, rng = sampled_tree()
    node, gaps = next(f for f in tree.internal_nodes() if tree.size[f] == 3), []
    while len(gaps) < 20:
        old = tree.cut(node)
        onto, time_left = chain.sample_divergence(tree, rng)
        if time_left <= tree.time_left[node]:
            onto, time_left = old
        local = chain.AttachmentPosterior(tree, node, onto).log_density(-1, time_left)
        tree.graft(node, onto, time_left)
        gaps.append(tree.log_prior() + tree.log_likelihood().sum() - local)
    assert np.ptp(gaps) < 1e-9


@pytest.mark.parametrize(("c", "mean_time"), [(0.5, 2 / 3), (1, 1 / 2), (2, 1 / 3)])
def test_when_a_second_path_leaves_the_first(c, mean_time):
    tree, rng = tree_of(np.array([[0, 1, 0.5, 2]]), c=c), np.random.default_rng(0)
    tree.cut(1)
    times = [1 - chain.sample_divergence(tree, rng)[1] for _ in range(10_000)]
    assert np.mean(times) == pytest.approx(mean_time, abs=0.01)


def run(tree, move, n_moves):
    """Return the shares of balanced trees and of {0, 1}, {2, 3}, and the root's mean time."""
    rng, seen = np.random.default_rng(0), []
    for node in rng.integers(7 if move is chain.regraft else 4, size=n_moves).tolist():
        move(tree, node, rng)
        balanced = tree.size[tree.children[tree.root][0]] == 2
        seen.append((balanced, balanced and tree.sibling(0) == 1, 1 - tree.time_left[tree.root]))
    return np.mean(seen, axis=0)


def keeps_the_prior(move):
    """Return whether repeating the move without data reproduces the known prior."""
    balanced, paired, root_time = run(tree_of(FOUR), move, 20_000)
    shapes = [balanced, paired] == pytest.approx([3 / 11, 1 / 11], abs=0.02)
    return shapes and root_time == pytest.approx(6 / 17, abs=0.015)


@pytest.mark.parametrize("move", [chain.regraft, chain.slice_sample_position])
def test_each_move_keeps_the_prior(move):
    assert keeps_the_prior(move)


@pytest.mark.parametrize("move", [chain.regraft, chain.slice_sample_position])
def test_each_move_finds_the_posterior(move):
    _, paired, root_time = run(tree_of(FOUR, [1, 0.8, -0.5, -1]), move, 25_000)
    assert paired == pytest.approx(0.373, abs=0.03)
    assert root_time == pytest.approx(0.239, abs=0.012)


@pytest.mark.parametrize(
    ("move", "part", "wrong"),
    [
        (chain.regraft, "_log_importance_weight", lambda *_: 0.0),  # on the likelihood alone
        (chain.regraft, "log_proposal", lambda *_: 0.0),  # without Hastings' correction
        (
            chain.slice_sample_position,
            "log",
            lambda _: 0.0,
        ),  # without the change from depth to time left
    ],
)
def test_a_wrong_rule_of_acceptance_is_noticed(monkeypatch, move, part, wrong):
    monkeypatch.setattr(chain, part, wrong)
    assert not keeps_the_prior(move)


def test_the_divergence_follows_its_posterior():
    tree, rng = tree_of(FOUR), np.random.default_rng(0)
    grid, prior = np.linspace(0.01, 12, 600), stats.gamma(chain.C_SHAPE, scale=1 / chain.C_RATE)
    weights = prior.pdf(grid) * np.exp([tree_of(FOUR, c=c).log_prior() for c in grid])
    draws = []
    for _ in range(4000):
        chain.sample_divergence_coefficient(tree, rng)
        draws.append(tree.c)
    assert np.mean(draws) == pytest.approx(np.average(grid, weights=weights), rel=0.02)


def test_the_scales_follow_their_posterior():
    x, rng = [1, -0.5, 0.8, -1], np.random.default_rng(0)
    tree, logs = tree_of(FOUR, x), np.linspace(np.log(chain.MIN_SCALE), 5, 200)
    scale, noise = (np.exp(grid.ravel()) for grid in np.meshgrid(logs, logs))
    everywhere = DiffusionTree(FOUR, np.tile(tree.Z, len(scale)), scale, noise, 1.0)
    # With its rate integrated out, a precision p has the density 1 / (1 + p)^2.
    prior = np.prod([value**-2 / (1 + value**-2) ** 2 for value in (scale, noise)], axis=0)
    expected = np.average(np.log([scale, noise]), 1, prior * np.exp(everywhere.log_likelihood()))
    draws = []
    for _ in range(2500):
        chain.sample_scales(tree, rng)
        draws.append([*tree.scale, *tree.noise])
    assert np.log(draws).mean(axis=0) == pytest.approx(expected, abs=0.1)


def test_rescaling_keeps_the_joint_prior_when_the_data_is_drawn_anew_each_time():
    # Geweke's test. Only `rescale_times` changes c and the scale here.
    tree, rng, seen = tree_of(FOUR, [0, 0, 0, 0], noise=3.0), np.random.default_rng(0), []
    for row in rng.integers(4, size=3000).tolist():
        tree.Z = np.linalg.cholesky(covariance(tree)) @ rng.normal(size=(4, 1))
        tree.set_scales(tree.scale, tree.noise)
        chain.slice_sample_position(tree, row, rng)
        chain.rescale_times(tree, rng)
        seen.append((tree.c, -np.log(tree.time_left[tree.root]) * tree.c, np.log(tree.scale[0])))
    c, root, log_scale = np.mean(seen, axis=0)
    # Each tolerance is three standard deviations of such a mean, as measured over eight runs.
    assert c == pytest.approx(chain.C_SHAPE / chain.C_RATE, abs=0.24)
    assert root == pytest.approx(6 / 11, abs=0.08)  # exponential, at the rate 1 + 1/2 + 1/3
    assert log_scale == pytest.approx(0, abs=1)


def test_the_divergence_points_hold_the_prior_probability_of_each_branch():
    tree, _ = sampled_tree(6)
    nodes, _, log_prior = diffusion.divergence_points(tree)
    assert np.exp(log_prior).sum() == pytest.approx(1)
    for node in range(11):
        ends = tree.time_left[node], tree.time_left[tree.parent[node]]
        mass = integrate.quad(lambda r, n=node: np.exp(chain.log_proposal(tree, n, r)) / r, *ends)
        assert np.exp(log_prior[nodes == node]).sum() == pytest.approx(mass[0], rel=1e-5)


def test_the_vote_weighs_rows_by_their_distance_in_the_tree():
    tree, _ = sampled_tree()
    positive = np.arange(9) < 3  # the last three rows have no label
    weights = np.exp(-squareform(cophenet(tree.linkage())) / 0.2) - np.eye(12)
    expected = np.c_[weights[:, 3:9].mean(axis=1), weights[:, :3].mean(axis=1)]
    assert diffusion._votes(tree, positive, np.array([0.2]))[1][:12, :, 0] == pytest.approx(
        expected
    )


def test_a_row_of_the_tree_is_classified_about_as_its_own_leaf_would_be():
    X, blob = make_blobs(60, n_features=8, centers=6, cluster_std=3, random_state=0)
    positive = blob[:30] % 2 == 1
    model = DiffusionTreeClassifier(n_sweeps=20).fit(X[:30], positive, unlabelled=X[30:])
    votes = [diffusion._votes(t, positive, np.array([model.width_]))[1] for t in model._trees()]
    at_leaves = np.mean(
        [diffusion._positive_share(outside[30:60])[:, 0] for outside in votes], axis=0
    )
    assert model.predict_proba(X[30:])[:, 1] == pytest.approx(at_leaves, abs=0.1)


def test_a_random_start_finds_the_clusters_and_the_useless_input():
    X, blob = make_blobs(70, n_features=4, centers=4, random_state=3)
    X = np.c_[X, np.random.default_rng(0).normal(size=70)]
    model = DiffusionTreeClassifier(start="random", n_sweeps=60, n_chains=1).fit(
        X[:40], blob[:40] % 2
    )
    assert model.score(X[40:], blob[40:] % 2) > 0.95
    assert model.signal_[4] < model.signal_[:4].min()


def test_every_chain_starts_anew_and_has_its_trees_in_the_vote():
    X, y = np.random.default_rng(0).normal(size=(12, 3)), np.arange(12) % 2
    one, two = (DiffusionTreeClassifier(n_sweeps=4, n_chains=n).fit(X, y) for n in (1, 2))
    assert len(two.trees_) == 2 * len(one.trees_) and two.trace_.loc[0].equals(one.trace_.loc[0])
    assert not two.trace_.loc[1].equals(two.trace_.loc[0])
    assert not np.allclose(one.decision_function(X), two.decision_function(X))


def test_unlabelled_rows_become_leaves_and_a_table_too_large_is_refused():
    X, y = np.random.default_rng(0).normal(size=(5001, 40)), np.arange(20) % 2
    model = DiffusionTreeClassifier(n_sweeps=2).fit(X[:20], y, unlabelled=X[20:50])
    assert model.trees_[0].shape == (49, 4) and model.signal_.shape == (30,)
    with pytest.raises(InputError, match=r"at most 5,000 rows.*5,001"):
        model.fit(X[:20], y, unlabelled=X[20:])
    with pytest.raises(ValueError, match="features"):
        model.fit(X[:20], y, unlabelled=X[20:50, :3])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("X", [np.ones((8, 40)), np.zeros((8, 40)), np.tile(np.eye(2), (4, 1))])
def test_constant_tables_and_copies_of_rows_give_finite_scores(X):
    model = DiffusionTreeClassifier(n_sweeps=10).fit(X, [0, 1] * 4)
    assert np.isfinite(model.decision_function(X)).all()


def test_progress_shows_only_on_a_long_fit(monkeypatch, capsys):
    X, y = np.eye(6), [0, 1] * 3
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")  # Rich then takes any stream for a terminal.
    monkeypatch.setattr(diffusion, "PROGRESS_DELAY", 1000)
    DiffusionTreeClassifier(n_sweeps=2).fit(X, y)
    assert not capsys.readouterr().err
    monkeypatch.setattr(diffusion, "PROGRESS_DELAY", 0)
    DiffusionTreeClassifier(n_sweeps=2, progress=False).fit(X, y)
    assert not capsys.readouterr().err
    DiffusionTreeClassifier(n_sweeps=2).fit(X, y)
    assert "Sampling trees" in capsys.readouterr().err


@pytest.mark.parametrize("in_notebook", [False, True])
def test_progress_shows_in_a_notebook_but_not_in_a_log_file(monkeypatch, capsys, in_notebook):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: in_notebook)
    monkeypatch.setattr(diffusion, "PROGRESS_DELAY", 0)
    DiffusionTreeClassifier(n_sweeps=2).fit(np.eye(6), [0, 1] * 3)
    assert ("Sampling trees" in capsys.readouterr().err) == in_notebook
