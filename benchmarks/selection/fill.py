"""Compute the peers' results and scores in advance, without running MISelector."""

from .evaluation import FOLDS, score_columns
from .peers import COLUMN_COUNTS, SUBSET_PEERS, list_ranking_peers, run_peer
from .tables import load_table


def cache_peer_results(peer_name, table_name):
    counts = [None] if peer_name in SUBSET_PEERS else COLUMN_COUNTS
    cpu_seconds = 0.0
    for fold in FOLDS:
        selection = run_peer(peer_name, table_name, fold)
        cpu_seconds += selection.cpu_seconds
        for count in counts:
            score_columns(table_name, fold, selection.columns[:count])
    print(f"{table_name}, {peer_name}: {cpu_seconds:.0f} CPU seconds", flush=True)


def fill_cache(table_names):
    """Cache the all-columns scores and Boruta first, and then the other peers."""
    for table_name in table_names:
        for fold in FOLDS:
            score_columns(table_name, fold, load_table(table_name)[0].columns)
    for peer_name in ["Boruta", *list_ranking_peers(), "RFECV"]:
        for table_name in table_names:
            cache_peer_results(peer_name, table_name)
