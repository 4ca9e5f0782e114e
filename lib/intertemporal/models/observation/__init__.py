"""Observation models, which give the distribution of a response from a model's prediction."""

from intertemporal.models.observation.base import ObservationModel, Responses
from intertemporal.models.observation.binary import BinaryChoice
from intertemporal.models.observation.indifference_points import IndifferencePoints

__all__ = ["BinaryChoice", "IndifferencePoints", "ObservationModel", "Responses"]
