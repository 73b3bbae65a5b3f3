"""
The information plane of a small network
========================================

A tanh network learns scikit-learn's 8 x 8 digits. On the validation rows, its narrow
second layer gains information about the label, and loses information about the image.
:doc:`/information-plane` has the full experiment, on MNIST.
"""

from collections import OrderedDict

import matplotlib.pyplot as plt
import torch
from sklearn.datasets import load_digits
from skorch import NeuralNetClassifier
from skorch.dataset import ValidSplit
from torch import nn

from sklearn_mi.inspection import InformationPlane, InformationPlaneDisplay

X, y = load_digits(return_X_y=True)
torch.manual_seed(0)
layers = OrderedDict(
    first=nn.Sequential(nn.Linear(64, 32), nn.Tanh()),
    second=nn.Sequential(nn.Linear(32, 10), nn.Tanh()),
    out=nn.Linear(10, 10),
)
net = NeuralNetClassifier(
    nn.Sequential(layers),
    criterion=nn.CrossEntropyLoss,
    optimizer=torch.optim.Adam,
    max_epochs=64,
    train_split=ValidSplit(0.4, stratified=True, random_state=0),
    callbacks=[InformationPlane(["first", "second"], epochs=[0, 1, 2, 4, 8, 16, 64])],
    verbose=0,
).fit((X / 16).astype("float32"), y)

InformationPlaneDisplay.from_estimator(net)
plt.show()
