"""Convert the dictionaries in version 1 pickles to the classes of ``state``."""

from dataclasses import replace

import numpy as np

from .._migrations import PickledState
from .design import DesignSpec
from .encoding import VariableEncoding
from .state import (
    AutoregressiveStart,
    NetworkState,
    NeuralState,
    OptimizerState,
    StackedStart,
    StreamState,
    Weights,
)

# The attributes of torch modules, which make up the keys of a ``state_dict``.
_RENAMED_ATTRIBUTES = {
    "centres": "centers",
    "change": "correction",
    "costs": "penalty_weights",
    "curves": "rbf_weights",
    "earlier": "preceding",
    "entries": "input_layers",
    "entry": "input_layer",
    "hints": "conditioner",
    "log_average": "bound.log_average",
    "moved": "mask",
    "pace": "curvature_scale",
    "predict": "slopes",
    "spread": "stds",
    "states": "categorical",
    "units": "statistics",
    "warp": "invertible_map",
    "waves": "cosine_weights",
    "whiten": "whitener",
}


def upgrade_sequential_state(state: PickledState) -> None:
    if "_weights" not in state:
        return
    folds, stream = state.pop("_weights"), state.pop("_stream")
    encodings = [_convert_encoding(coding) for coding in state.pop("_sides", ())]
    network = NetworkState(encodings, state.pop("_swapped", False))
    if stream:
        state["_stream"] = StreamState(stream["seed"], stream["rows_recur"])
        state["_seen_rows"] = replace(state["_seen_rows"], row_count=stream["n_rows"])
        if saved := stream["optimizer"]:
            optimizer = OptimizerState(saved["state"], saved["slowdown"])
            network = replace(network, optimizer=optimizer)
    weights = [_rename_weights(fold, callable(state.get("critic"))) for fold in folds]
    networks = [replace(network, weights=w, fraction=1 / len(folds)) for w in weights]
    state["_state"] = NeuralState(networks, state.pop("_rank_limit", np.inf))


def upgrade_stacked_state(state: PickledState) -> None:
    if "_models" not in state:
        return
    designs = [_convert_design(design) for design in state.pop("_designs", ())]
    fractions, networks = state.pop("_shares", ()), []
    for model, fraction in zip(state.pop("_models"), fractions, strict=False):
        x, y = (designs[k] for k in model["sides"])
        start = _convert_start(model["start"], [x, y])
        encodings, is_swapped = [x.encoding, y.encoding], x is designs[1]
        weights, excess = _rename_weights(model["weights"]), model["excess"]
        network = NetworkState(encodings, is_swapped, start, weights, fraction, excess)
        networks.append(network)
    state["_state"] = NeuralState(networks)


def upgrade_combined_state(state: PickledState) -> None:
    """Version 1 kept the stream only in the components, which are already upgraded."""
    if "_flow_weight" in state:
        del state["_flow_weight"]  # choice_ determines it
        if (flow := state["flow_"])._stream:
            state |= {"_stream": flow._stream, "_seen_rows": flow._seen_rows}


def _rename_weights(weights: Weights, has_custom_critic: bool = False) -> Weights:
    def rename_key(key: str) -> str:
        if has_custom_critic and key.startswith("critic."):
            return key
        return ".".join(_RENAMED_ATTRIBUTES.get(name, name) for name in key.split("."))

    return {rename_key(key): array for key, array in weights.items()}


def _convert_encoding(coding: PickledState) -> VariableEncoding:
    values: PickledState = {"maps": None, "centre": 0.0, "scale": 1.0} | coding
    keys = "n_columns", "ordered", "continuous", "stated", "atoms", "maps", "centre"
    return VariableEncoding(*(values[key] for key in (*keys, "scale")))


def _convert_design(design: PickledState) -> DesignSpec:
    cosines, norms = design["waves"], design["lengths"]
    return DesignSpec(
        _convert_encoding(design["coding"]),
        design["levels"],
        design["counts"],
        cosines["place"],
        cosines["frequency"],
        np.append(design["centre"], cosines["centre"]).astype(np.float32),
        design["spread"],
        norms["centre"],
        norms["whitener"],
    )


def _convert_start(start: PickledState, designs: list[DesignSpec]) -> StackedStart:
    keys = "axes", "correlations", "linked", "hidden_size", "penalty", "ridge"
    if "slopes" not in start:
        return StackedStart(designs, *(start[key] for key in keys))
    values = [start[key] for key in (*keys, "slopes", "scales", "mapped")]
    return AutoregressiveStart(designs, *[*values, start["states"]["value"]])
