"""MI from the likelihoods of normalizing flows."""

from dataclasses import dataclass
from typing import override

from numpy.random import Generator

from .._validation import POSITIVE_INTEGER
from .docs import inherit_docstring
from .sequential import SequentialMI
from .state import NetworkState
lazy from .networks.flows import FlowShape
lazy from .networks.likelihoods import LikelihoodNetwork


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class FlowMI(SequentialMI):
    """The mean of log q(x, y) - log q(x) - log q(y), with RealNVP densities.

    It needs no negatives, so it stays accurate at high MI. Labels, point masses and
    missing values have softmax probabilities, on which the flow is conditioned. ``fit``
    subtracts any overestimate that mismatched pairs of held-out rows reveal.

    Parameters
    ----------
    n_couplings : int, default=2
        The affine coupling layers of each flow.
    n_components : int, default=3
        The Gaussians in each coordinate's prior. With 1 it is a standard normal.
    share_marginal : bool, default=True
        Build the joint density on the marginal one of the more complex variable, whose
        errors then cancel. If False, fit three separate flows.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn_mi import FlowMI
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, Y, truth = make_gaussian(n_features=4, correlation=0.99, random_state=0)
    >>> round(truth), round(FlowMI(max_epochs=1, random_state=0).fit(X, Y).mi_)
    (8, 8)
    """

    n_couplings: int = 2
    n_components: int = 3
    share_marginal: bool = True

    _parameter_constraints = SequentialMI._parameter_constraints | {
        "n_couplings": [POSITIVE_INTEGER],
        "n_components": [POSITIVE_INTEGER],
        "share_marginal": ["boolean"],
    }

    @override
    def _build_network(self, state: NetworkState, rng: Generator) -> LikelihoodNetwork:
        encodings, architecture = state.encodings, self._make_architecture(rng)
        shape = FlowShape(self.n_couplings, self.n_components)
        return LikelihoodNetwork(encodings, self.share_marginal, architecture, shape)
