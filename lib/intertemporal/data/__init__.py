"""Tables of choices: validation, file readers and public datasets."""

from intertemporal.data import datasets, mcq
from intertemporal.data.choices import Choices
from intertemporal.data.downloads import DataUnavailable
from intertemporal.data.io.indifference import read_indifference
from intertemporal.data.io.mcq_tables import read_mcq
from intertemporal.data.io.reading import read_choices

__all__ = [
    "Choices",
    "DataUnavailable",
    "datasets",
    "mcq",
    "read_choices",
    "read_indifference",
    "read_mcq",
]
