"""Extend an additive fit by the network that predicts held-out rows best."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri
from sklearn.tree import DecisionTreeRegressor

from .._typing import Array
from .config import CONFIG
from .deep_network import DeepNetwork
from .design import Design, make_indicators
from .least_squares import LeastSquares, LinearFit, remove_span
from .network import Network, grow_network
from .single_index import initialize_single_index
from .training import NetworkData, Trainable, compute_ridge, train_network


class Candidate(NamedTuple):
    """A fit, and its (p, n) weighted derivatives by the parameters."""

    features: Array
    fit: LinearFit


def add_network(
    design: Design,
    problem: LeastSquares,
    target: Array,
    additive: Candidate,
    allows_depth: bool,
) -> Candidate:
    """Double a network's units while its held-out error falls, then try two layers.

    ``target`` is weighted and centered. The additive fit is an input too, so that a
    link function costs a few units. Beside a linear fit, no network is trained unless
    one of its initial units is significant, without a correction for their number. In a
    small sample, the networks must improve on a single-index model.
    """
    linear, residuals = additive.features, additive.fit.residuals
    scale, row_count = float(np.std(residuals)), len(target)
    inputs = [np.ones((1, row_count)), design.linear]
    if len(linear):
        trend = (target - residuals) / problem.root_weight
        inputs.append(trend[None] / np.std(trend))
    data = NetworkData(
        np.vstack(inputs, dtype=np.float32),
        linear.astype(np.float32),
        (residuals / scale).astype(np.float32),
        problem,
    )
    training_count = max(CONFIG.min_training_rows, row_count // CONFIG.training_stride)
    training = data.select_rows(np.flatnonzero(problem.folds)[:training_count])
    row_count = int(np.count_nonzero(problem.weight > 1e-9))
    budget = min(row_count // 3, CONFIG.max_parameters)
    # The trend has seen all the rows, so every fold takes the linear terms from them.
    best = baseline = Candidate(linear, LinearFit(residuals, residuals))
    network: Network | None = None
    rng = np.random.default_rng(0)
    is_nonlinear = len(linear) > len(design.linear)
    is_small = len(data.inputs) < budget and row_count < CONFIG.min_deep_rows
    if is_small and (index := initialize_single_index(training)):
        index = train_network(index, training, CONFIG.max_steps)
        if _measure_gain(
            candidate := _evaluate_network(index, data, scale), best, problem
        ):
            best = candidate
    for unit_count in CONFIG.unit_counts:
        input_count = budget // unit_count - 1
        if input_count < min(len(data.inputs), 4):
            break
        network, statistic = grow_network(
            network, training, unit_count, input_count, rng
        )
        if not is_nonlinear and statistic < chdtri(1, CONFIG.significance_level):
            break
        network = train_network(network, training, CONFIG.max_steps)
        candidate = _evaluate_network(network, data, scale)
        if not (gain := _measure_gain(candidate, best, problem)):
            break
        best, is_nonlinear = candidate, True
        if gain < 2 * network.weights.size:  # twice the units would have to gain more
            break
    if not (
        network and allows_depth and is_nonlinear and row_count >= CONFIG.min_deep_rows
    ):
        return additive if best is baseline else best
    relevant = np.argsort(np.append(0, network.precisions[1:]), kind="stable")
    kept = network.kept_inputs[relevant[: CONFIG.max_deep_inputs]]
    deep = DeepNetwork.initialize_weights(data, kept, rng)
    deep = train_network(deep, training, CONFIG.max_deep_steps)
    other = _evaluate_network(deep, data, scale)
    if _measure_gain(other, best, problem):
        best, other = other, best
    # A model that predicts no better still spans a part of the bias of the best one.
    features = [
        best.features,
        problem.center_values(
            _fit_leaves(data, target, kept[kept <= len(design.linear)])
        ),
    ]
    if (
        len(best.features) + len(other.features)
        <= row_count * CONFIG.max_spare_fraction
    ):
        features.append(other.features[len(linear) :])
    fit = additive.fit if best is baseline else best.fit
    return Candidate(np.vstack(features, dtype=np.float32), fit)


def _evaluate_network(network: Trainable, data: NetworkData, scale: float) -> Candidate:
    """Take one Gauss-Newton step on all the rows, and one without each fold."""
    residuals, state = network.compute_residuals(data)
    jacobian, start = network.compute_jacobian(data, state), len(data.linear)
    ridge = compute_ridge(network, data, float(np.mean(residuals**2)))
    penalty = np.array([ridge, -ridge * network.parameters])[:, start:]
    layers = np.vstack([jacobian[start:], residuals], dtype=np.float32)
    layers = remove_span(layers, data.linear)
    step = data.problem.fit_linear(layers[:-1], layers[-1].astype(float), penalty)
    return Candidate(jacobian, LinearFit(*(scale * values for values in step)))


def _measure_gain(new: Candidate, old: Candidate, problem: LeastSquares) -> float:
    """Return the held-out gain in units of chi-square, or 0 if it is not significant.

    One step cannot undo all overfitting, so fold 0, which no network has trained on,
    must gain too.
    """
    gains = new.fit.compute_gains(old.fit)
    is_valid = gains[problem.folds == 0].sum() > 0 and new.fit.improves_on(old.fit)
    return float(CONFIG.loss_scale**2 * gains.sum()) if is_valid else 0.0


def _fit_leaves(data: NetworkData, target: Array, kept: Array) -> Array:
    """Return the (k, n) leaves of a regression tree, whose steps no network matches."""
    tree = DecisionTreeRegressor(max_leaf_nodes=CONFIG.leaf_count, random_state=0)
    inputs, problem = data.inputs[kept].T, data.problem
    tree.fit(inputs, target / problem.root_weight, problem.weight)
    return make_indicators(tree.apply(inputs), CONFIG.leaf_count)
