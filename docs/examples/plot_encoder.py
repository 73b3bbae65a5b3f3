"""
Training an encoder on mutual information
=========================================

Two views of 16 columns each share only an angle, which is mixed with larger noise. Two
encoders learn to map the views to a plane by minimizing
:class:`~sklearn_mi.losses.InfoNCELoss`, and never see the angle. Their output recovers
it, where the first principal components follow the noise.
"""

import matplotlib.pyplot as plt
import numpy as np
import torch
from scipy.stats import ortho_group, vonmises
from sklearn.decomposition import PCA
from torch import nn

from sklearn_mi.losses import InfoNCELoss

CONCENTRATION = 8.0  # of the von Mises noise between the views' angles
truth = np.log(2 * np.pi) - vonmises(CONCENTRATION).entropy()
rng = np.random.default_rng(0)
rotations = ortho_group.rvs(16, size=2, random_state=rng)


def make_view(angle, rotation):
    noise = rng.normal(scale=1.5, size=(len(angle), 14))
    columns = np.column_stack([np.cos(angle), np.sin(angle), noise]) @ rotation
    return torch.tensor(columns, dtype=torch.float32)


def draw_views(row_count):
    angle = rng.uniform(-np.pi, np.pi, row_count)
    noisy_angle = rng.vonmises(angle, CONCENTRATION)
    return make_view(angle, rotations[0]), make_view(noisy_angle, rotations[1]), angle


# %%
# The score of a pair is the inner product of its embeddings. One matrix product scores
# every x of a batch with every y, and has the true pairs on its diagonal.

torch.manual_seed(0)
x_encoder, y_encoder = (
    nn.Sequential(nn.Linear(16, 64), nn.SiLU(), nn.Linear(64, 2)) for _ in range(2)
)
optimizer = torch.optim.Adam([*x_encoder.parameters(), *y_encoder.parameters()], 0.01)
loss, estimates = InfoNCELoss(), []
for _ in range(300):
    x, y, _ = draw_views(256)
    scores = x_encoder(x) @ y_encoder(y).T
    optimizer.zero_grad()
    loss(scores).backward()
    optimizer.step()
    estimates.append(loss.estimate_mi(scores).item())

x, y, angle = draw_views(2000)
with torch.no_grad():
    embedding = x_encoder(x)
    estimate = loss.estimate_mi(embedding @ y_encoder(y).T)
print(f"estimate on new rows {estimate:.2f}, true MI {truth:.2f}")

figure, axes = plt.subplots(1, 3, figsize=(10, 3.2), layout="constrained")
axes[0].plot(estimates, linewidth=0.8, label="batch estimate")
axes[0].axhline(truth, color="black", label="true MI")
axes[0].set(xlabel="Training step", ylabel="Mutual information (nats)")
axes[0].legend()
planes = {"Principal components": PCA(2).fit_transform(x), "Encoder": embedding}
for ax, (title, points) in zip(axes[1:], planes.items(), strict=True):
    markers = ax.scatter(*points.T, c=angle, cmap="twilight", s=4)
    ax.set(title=title, xticks=[], yticks=[])
figure.colorbar(markers, label="Angle (radians)")
plt.show()
