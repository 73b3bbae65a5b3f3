"""Embeddings, images and spectra with a known MI: python -m benchmarks.wide --help"""
