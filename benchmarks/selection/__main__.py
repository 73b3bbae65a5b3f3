"""Measure MISelector and its peers. Each command but fill prints a Markdown table."""

import argparse
import warnings
from importlib import import_module

from threadpoolctl import threadpool_limits

from .families import FAMILIES
from .tables import HELD_OUT, TUNING

TABLE_GROUPS = {"tuning": TUNING, "held-out": HELD_OUT}
# Each command is the name of a module, and maps to its entry point and help text.
COMMANDS = {
    "auto": ("measure_auto", "score, column count and time, against Boruta and RFECV"),
    "counts": ("measure_counts", "scores at 5, 10 and 20 columns"),
    "fill": ("fill_cache", "cache the peers' results in advance"),
    "blankets": ("measure_blankets", "recall and precision on known Markov blankets"),
    "covariates": ("measure_covariates", "false discoveries and power with covariates"),
    "scaling": ("measure_scaling", "time at ten times the rows or columns"),
    "speed": ("measure_speed", "time against feature-engine and ennemi"),
    "error_rates": ("measure_error_rates", "XOR detection and false positive rates"),
}


def create_parser():
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    commands = {
        name: subparsers.add_parser(name, help=help_text)
        for name, (_, help_text) in COMMANDS.items()
    }
    for name in ("auto", "counts", "fill"):
        commands[name].add_argument(
            "tables",
            nargs="*",
            choices=[*TABLE_GROUPS, *TUNING, *HELD_OUT],
            help="default: tuning",
        )
    commands["blankets"].add_argument(
        "families", nargs="*", choices=FAMILIES, help="default: all"
    )
    for name, repeat_count in {"blankets": 10, "covariates": 100}.items():
        commands[name].add_argument("--repeats", type=int, default=repeat_count)
        commands[name].add_argument("--seed", type=int, default=0, help="first seed")
    return parser


def build_parameters(arguments):
    """Convert parsed ``arguments`` to the keyword arguments of the entry point."""
    parameters = {}
    if "tables" in arguments:
        parameters["table_names"] = [
            table_name
            for name in arguments.tables or ["tuning"]
            for table_name in TABLE_GROUPS.get(name, [name])
        ]
    if "families" in arguments:
        parameters["family_names"] = arguments.families or list(FAMILIES)
    if "seed" in arguments:
        parameters["seeds"] = range(arguments.seed, arguments.seed + arguments.repeats)
    return parameters


def main():
    arguments = create_parser().parse_args()
    # The import is deferred so that a command needs only its own peers installed.
    module = import_module(f".{arguments.command}", __package__)
    function_name, _ = COMMANDS[arguments.command]
    # The peers warn of tied columns, and SelectFdr of an empty selection.
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        getattr(module, function_name)(**build_parameters(arguments))


if __name__ == "__main__":
    main()
