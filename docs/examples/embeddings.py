"""
Sentence embeddings
===================

Estimate how much the summary of a docstring tells about the paragraph that follows
it, and about its package, from embeddings with 384 columns.

The docstrings are those of the installed NumPy, SciPy, scikit-learn and PyTorch. The
first run downloads the model, ``all-MiniLM-L6-v2``::

    pip install matplotlib sentence-transformers
    python docs/examples/embeddings.py

Shuffling the rows of one variable removes the dependence, so each control's true MI
is 0.
"""

# sphinx_gallery_thumbnail_path = "_static/embeddings.png"

import argparse
import ast
import re
from importlib.resources import files

import matplotlib.pyplot as plt
import numpy as np
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer

from sklearn_mi import AutoMI

PACKAGES = ["numpy", "scipy", "sklearn", "torch"]
N_DOCSTRINGS = 2500


def read_docstrings(package):
    """Yield (summary, description, package) where both paragraphs are prose."""
    for path in sorted(files(package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                paragraphs = (ast.get_docstring(node) or "").split("\n\n")[:2]
                texts = [" ".join(paragraph.split()) for paragraph in paragraphs]
                if len(texts) == 2 and all(map(is_prose, texts)):
                    yield *texts, package


def is_prose(text):
    """Return whether ``text`` is sentences, not a section, directive or doctest."""
    has_markup = re.search(r"---|>>>|::|^\w+:", text)
    return len(text.split()) >= 4 and text.endswith(".") and not has_markup


def find_near_duplicates(texts):
    """Return a mask of the texts with a TF-IDF cosine over 0.7 to an earlier one."""
    vectors = TfidfVectorizer().fit_transform(texts)
    return np.tril((vectors @ vectors.T > 0.7).toarray(), k=-1).any(axis=1)


def embed_docstrings(rng):
    """Return the summary embeddings, the description embeddings and the packages."""
    rows = [row for package in PACKAGES for row in read_docstrings(package)]
    rows = rng.permutation(np.array(rows, dtype=object))[: 2 * N_DOCSTRINGS]
    # A duplicate of a training row among the held-out rows inflates the estimate.
    is_duplicate = find_near_duplicates(rows[:, 0]) | find_near_duplicates(rows[:, 1])
    summaries, descriptions, packages = rows[~is_duplicate][:N_DOCSTRINGS].T.tolist()
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    return model.encode(summaries), model.encode(descriptions), np.array(packages)


def main():
    parser = argparse.ArgumentParser(description="MI between sentence embeddings.")
    parser.add_argument("--figure", default="embeddings.png")
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    summaries, descriptions, packages = embed_docstrings(rng)
    targets = {"description": descriptions, "package": packages}

    figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    figure.suptitle(f"{len(summaries):,} docstrings, with 95% intervals")
    print("    against     rows     MI  95% interval")
    for ax, (name, target) in zip(axes, targets.items(), strict=True):
        for order, y in {"paired": target, "shuffled": rng.permutation(target)}.items():
            estimator = AutoMI(random_state=0).fit(summaries, y)
            mi, (low, high) = estimator.mi_, estimator.confidence_interval()
            print(f"{name:>11} {order:>8} {mi:6.2f}  {low:.2f} to {high:.2f}")
            # A saturated estimate has no upper limit, and gets no upper error bar.
            errors = [[mi - low], [high - mi if np.isfinite(high) else 0]]
            ax.bar_label(ax.bar(order, mi, yerr=errors, capsize=6), fmt="%.2f")
        ax.set(title=f"Summary against {name}", ylabel="MI (nats)")
        ax.margins(y=0.1)
    plt.savefig(options.figure, dpi=90)


if __name__ == "__main__":
    main()
