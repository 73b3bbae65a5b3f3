"""Binning, counting and bias-corrected MI from tables of counts.

``binning`` maps each column to integer codes by rank, and ``packed`` does so faster for
continuous columns against labels. ``pairs`` then estimates many pairs at once:

1. ``regressions`` measures trends and fast oscillations.
2. ``grids`` measures the gain of each scale on the dense ``tables`` of uniform grids.
   ``bit_sets`` and ``indicators`` count such tables faster for many narrow columns.
3. A pair that those do not resolve gets an adaptive histogram. ``counts`` interleaves
   the bits of its codes into keys, ``dyadic`` halves its cells recursively, and
   ``gains`` computes the bias-corrected MI that each split adds.
4. ``multiscale`` sums the gains by scale, and shrinks the noisy scales.

``column_scores``, ``sparse`` and ``matrix`` apply that to whole tables, and
``coarse_codes`` keeps their bins for the feature search. ``contingency`` and
``contrasts`` test independence on coarse tables, and ``floors`` keeps the score of a
significant pair above 0.
"""
