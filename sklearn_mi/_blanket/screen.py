"""Approximate the tests of all columns at once, to propose the terms worth testing."""

from functools import cached_property

import numpy as np
from scipy import sparse

from .._stats.ranks import TEMPORARY_CELLS, convert_to_slice, split_into_blocks
from .._typing import Array
from .basis import Basis, invert_cholesky_factor
from .config import CONFIG
from .features import WIDTH
from .model import Model
from .residuals import compute_evidence

_FACTOR_COUNT = 2  # of each column of a product
_MAX_MULTIPLICATIONS = 4e9  # in one screen of products
_BLOCK_CELLS = 1 << 20


class Screen:
    """The evidence of ``columns`` for the current ``model``, in single precision.

    ``columns`` are ascending, and include the model's. The screen keeps the Gram matrix
    of each one's coarse features given the model, so a further term costs one pass over
    the features.
    """

    def __init__(self, model: Model, columns: Array):
        self.model, self.columns = model, columns
        self._features = model.data.columns.coarse[convert_to_slice(columns)]
        self._norms = np.vecdot(self._features, self._features).round()
        self._update_evidence(None)

    def set_model(self, model: Model, is_extension: bool) -> None:
        """Change the model. ``is_extension``: it has the last one's terms and more."""
        previous, self.model = self.model, model
        has_same_terms = model.terms == previous.terms
        if not (has_same_terms and model.is_linear == previous.is_linear):
            is_nested = is_extension or has_same_terms
            has_same_effects = model.basis.effects is previous.basis.effects
            self._update_evidence(previous if is_nested and has_same_effects else None)

    def _update_evidence(self, previous: Model | None) -> None:
        """Set ``coarse_evidence``, from the Gram matrices given ``previous``."""
        model, basis = self.model, self.model.basis
        if previous is None:
            self._grams = self._compute_within_grams(basis)
        start, count = len(previous.basis.axes) if previous else 0, len(model.vectors)
        vectors = np.vstack([model.vectors, basis.axes[start:]], dtype=np.float32)
        products = self._features.reshape(-1, vectors.shape[1]) @ vectors.T
        products = products.reshape(len(self._features), WIDTH, len(vectors))
        covariances, loadings = products[..., :count], products[..., count:] * 1.0
        self._grams = self._grams - loadings @ loadings.mT
        self._whitener = invert_cholesky_factor(self._grams, CONFIG.min_screen_variance)
        squares = ((self._whitener @ covariances) ** 2).cumsum(axis=1)
        degrees = np.vecdot(self._whitener @ self._grams, self._whitener).cumsum(axis=1)
        widths, fractions = np.array(CONFIG.coarse_fractions).T
        ends = widths.astype(int) - 1
        evidence = model.score_squares(squares[:, ends], degrees[:, ends].clip(min=1))
        evidence += np.log(fractions)[:, None]
        self.coarse_evidence: Array = evidence.max(axis=(1, 2), initial=-np.inf)
        for name in "fine_evidence", "product_evidence":
            vars(self).pop(name, None)

    @cached_property
    def fine_evidence(self) -> Array:
        """That of an analysis of variance on the codes, without removing the model."""
        model = self.model
        columns, root = model.data.columns, model.data.rows.root
        evidence = np.full(len(columns), -np.inf)
        fine = self.columns[columns.level_counts[self.columns] > WIDTH + 1]
        vectors = np.array((np.vstack([model.vectors, root]) * root).T, "f4", order="C")
        for block in split_into_blocks(len(root), len(fine), _BLOCK_CELLS):
            indices = fine[block]
            counts = columns.level_counts[indices]
            starts = (counts.cumsum() - counts).astype(np.int32)
            keys = (columns.codes[indices].T + starts).ravel()
            pointers = np.arange(len(root) + 1, dtype=np.int32) * len(indices)
            entries = np.ones(len(keys), dtype=np.float32), keys, pointers
            sums = sparse.csc_array(entries, shape=(counts.sum(), len(root))) @ vectors
            squares = np.add.reduceat(sums[:, :-1] ** 2 / sums[:, -1:], starts)
            scores = model.score_squares(squares, counts - 1.0)
            evidence[indices] = scores.max(axis=1, initial=-np.inf)
        return np.asarray(evidence[self.columns] + np.log(CONFIG.fine_fraction))

    def list_parents(self) -> list[tuple[int, ...]]:
        """Return the model's columns, then its products, as many as are affordable."""
        model = self.model
        cell_count = model.data.columns.codes.size
        cost = _FACTOR_COUNT**2 * cell_count * len(model.mean_vectors)
        count = int(np.clip(_MAX_MULTIPLICATIONS / max(cost, 1), *CONFIG.parent_counts))
        parents = dict.fromkeys(tuple(sorted(term.columns)) for term in model.terms)
        return sorted(parents, key=len)[:count]

    @cached_property
    def product_evidence(self) -> Array:
        """The (columns, parents) evidence of the products with ``list_parents``."""
        model, parents = self.model, self.list_parents()
        evidence = np.full((len(self._features), len(parents)), -np.inf)
        used = model.mean_vectors
        is_tested = model.membership[used].any(axis=0)
        membership = model.membership[used][:, is_tested]
        cells = _FACTOR_COUNT * len(used) * max(self._features.shape) // 4
        for block in split_into_blocks(cells, len(parents) * bool(cells), _BLOCK_CELLS):
            squares, degrees = self._compute_product_squares(parents[block], used)
            tests = (squares[:, 0, :, 0], 1), (squares.sum(axis=(1, 3)), degrees)
            for (scores, count), (_, fraction) in zip(
                tests, CONFIG.product_fractions, strict=False
            ):
                found = compute_evidence(scores @ membership, count * membership.sum(0))
                found += model.log_fractions[is_tested] + np.log(
                    fraction / len(parents)
                )
                best: Array = found.max(axis=2)
                evidence[:, block] = best.clip(min=evidence[:, block])
        for index, parent in enumerate(parents):
            evidence[self.columns.ravel().searchsorted(parent), index] = -np.inf
        return evidence

    def _compute_product_squares(
        self, parents: list[tuple[int, ...]], used: Array
    ) -> tuple[Array, Array]:
        """Return (columns, factors, parents, factors, vectors) scores, and degrees.

        The model is removed from a column outside it, as in ``evaluate_term``.
        """
        model, own = self.model, slice(_FACTOR_COUNT)
        factors = np.array([model.data.columns.build_parent(p)[own] for p in parents])
        vectors = factors[:, :, None].astype("f4") * model.vectors[used].astype("f4")
        vectors = vectors.reshape(-1, vectors.shape[-1])
        variances = np.vecdot(vectors, vectors) / model.basis.free_count
        vectors /= np.sqrt(variances.clip(min=1))[:, None]
        residuals = model.basis.compute_residuals(vectors)
        covariances = (self._features[:, own].swapaxes(0, 1) @ residuals.T).swapaxes(
            0, 1
        )
        covariances = self._whitener[:, own, own] @ covariances
        members = self.columns.ravel().searchsorted(model.columns)
        covariances[members] = self._features[members, own] @ vectors.T
        shape = len(covariances), _FACTOR_COUNT, len(parents), _FACTOR_COUNT, len(used)
        squares = covariances.reshape(shape) ** 2
        # A sandwich variance, since rare values coincide by chance in some products.
        row_squares = np.mean(
            vectors.reshape(len(parents), -1, vectors.shape[1]) ** 2, 1
        )
        row_squares /= row_squares.mean(axis=1, keepdims=True) + 1e-30
        blocks = split_into_blocks(vectors.shape[1], len(squares), TEMPORARY_CELLS)
        dispersions = np.vstack(
            [self._features[block, 0] ** 2 @ row_squares.T for block in blocks]
        ).clip(min=1)
        degrees = np.outer(self._norms[:, own].sum(1), factors.any(axis=2).sum(axis=1))
        return squares / dispersions[:, None, :, None, None], degrees[..., None]

    def _compute_within_grams(self, basis: Basis) -> Array:
        """Return the (columns, WIDTH, WIDTH) Gram matrices given the fixed effects."""
        features, grams = self._features, self._norms[..., None] * np.eye(WIDTH)
        column_count = len(features) if basis.effects else 0
        for block in split_into_blocks(features[0].size, column_count):
            flat = features[block].reshape(-1, features.shape[2])
            within = basis.remove_effects(flat).reshape(features[block].shape)
            grams[block] = within @ within.mT
        return np.asarray(grams)
