"""The statistical constants of the input pipeline."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataConfig:
    """``python -m benchmarks.ablation.data`` measures the effect of each field."""

    # A level with this many rows is estimated well alone. Also the most such levels.
    rows_per_level: int = 16
    # A column that differs from its mode in no more of the rows is treated as sparse.
    max_sparse_density: float = 0.1
    # Numbers with fewer rows for each level are never tested for being codes.
    min_rows_per_code: float = 1.5
    # Standard errors of roughness that make codes, and of smoothness for an order.
    nominal_z_score: float = 5.0
    ordinal_z_score: float = 3.5
    # Of the variance between levels, the part that must be between adjacent ones.
    min_rough_fraction: float = 0.5
    # The excess of pairs of equal rows that makes two columns codes, per row. A
    # bootstrap resample of independent rows has this many.
    min_excess_collisions: float = 0.5

    # Fewer distinct rows are the levels of a discrete variable, unless they are wide.
    min_continuous_rows: int = 30
    # Fewer distinct rows show nothing about collisions.
    min_tested_rows: int = 8
    # "Nearly all": levels of a key, gaps of a dense code, rows of a plateau.
    majority: float = 0.75
    # On a lattice, most second differences of the log gaps are smaller.
    lattice_tolerance: float = 0.25
    # The levels on each side over which the density of a lattice is averaged.
    lattice_window: int = 8
    # Fewer repeated rows may be point masses, and fewer tied levels show no roughness.
    min_evidence_count: int = 3
    # The level of the Poisson tests for too many repeats, and for too few.
    significance_level: float = 1e-3
    # A row is isolated if it expects fewer collisions. Frequent repeats allow up to 1.
    isolated_rate: float = 0.25
    # The factor by which a collision rate may be underestimated. Also the number of
    # adjacent levels that are pooled to reveal correlation.
    rate_margin: int = 4
    # The rows for each atom of a lookup table, per key's worth of entropy in a row: if
    # a category identifies the row, and if nothing does.
    rows_per_category: float = 3.0
    rows_per_atom: float = 45.0
    # Rows with this many keys' worth of entropy are records, not atoms.
    wide_row_keys: float = 4.0


CONFIG = DataConfig()
