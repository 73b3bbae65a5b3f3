"""MISelector against its peers: ``python -m benchmarks.selection --help``.

Needs the ``benchmarks`` dependency group.
"""
