"""Plain-language labels for a fit's quantities and messages, for readers who have no Python.

The tables of a `Fit` are indexed by identifiers such as `effect log_k:group[T.patient]`, and its
messages advise arguments. The report and the upload form show these labels instead.
"""

import re
from functools import cached_property
from itertools import combinations

from intertemporal.inference.estimate import Estimate
from intertemporal.inference.formulas.parsing import format_formula
from intertemporal.inference.population.hierarchy import Hierarchy, Term
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.models import POSITIVE, REAL, Parameter
from intertemporal.models.parameter import Quantity
from intertemporal.reporting.text.formatting import format_list, format_symbol
from intertemporal.reporting.text.term_labels import format_columns, format_factor, format_terms

_MAX_MEANING_LENGTH = 32
_SHORT_MEANINGS = {
    "lapse": "lapse rate",
    "noise": "choice noise",
    "kappa": "discount rate",
    "present_bias": "present bias",
}
_PHRASES = {
    ": see fit.flags before you report them": ". Those estimates are marked, with the reason",
    "Flagged: see fit.flags": "Flagged: the answers say little",
    " For one, fit with method='emcee'.": "",
    "Use fit.summary(), or name another participant.": "",
    "use method='emcee'": "use a Bayesian fit",
    "raise max_steps": "run the chains for longer",
    "fitted by emcee": "fitted by Markov chain Monte Carlo",
    "mostly prior": "reflects the prior more than the data",
    "mostly population": "reflects the population more than this person's answers",
    "at a bound": "at the limit of its range",
}
_NAME_LIST = re.compile(
    r"(?:say little about|on the population for|depends on|across which) [^.:]*"
    r"|(?<=Fixed: ).*|(?<=across people\. Use )\w+"
)
"""The parts of messages that hold parameter names, and never a participant's identifier."""


def capitalise(label: str) -> str:
    """Return `label` with a capital first letter, unless it starts with a symbol."""
    return label[0].upper() + label[1:] if re.match(r"[a-z]{2}|a ", label) else label


def format_quantity(quantity: Quantity) -> str:
    """Return a short noun phrase for `quantity`, such as `discount rate k`."""
    meaning = re.split(r"[,;]", quantity.meaning)[0]
    if not meaning or len(meaning) > _MAX_MEANING_LENGTH or quantity.name in _SHORT_MEANINGS:
        meaning = _SHORT_MEANINGS.get(quantity.name, meaning or quantity.name.replace("_", " "))
    letter = format_symbol(quantity)
    return f"{meaning} {letter}" if len(letter) == 1 and letter != meaning else meaning


class Labels:
    """The labels of one fit."""

    def __init__(self, estimate: Estimate) -> None:
        self._estimate, self._model = estimate, estimate.design.model
        self._quantity_labels = {
            name: format_quantity(q) for name, q in self._model.quantities.items()
        }
        self._hierarchy = (
            estimate.population.hierarchy if isinstance(estimate, HierarchicalDraws) else None
        )

    @cached_property
    def column_labels(self) -> dict[str, str]:
        """The label of each column of each formula, by the column's name."""
        design = self._estimate.design
        labels: dict[str, str] = {}
        for matrix in {x.design_matrix for x in self._estimate.formula_terms}:
            texts = format_columns(matrix, design.choices.frame[design.fitted_mask])
            labels |= dict(zip(matrix.names[1:], texts[1:], strict=True))
        return labels

    @cached_property
    def by_name(self) -> dict[str, str]:
        """The label of each quantity, coordinate, term and row of the population's table."""
        free = self._estimate.design.space.free
        labels = {p.coordinate.name: self._format_coordinate(p) for p in free}
        labels |= self._quantity_labels
        return labels | (self._build_population_labels(self._hierarchy) if self._hierarchy else {})

    def _format_coordinate(self, parameter: Parameter) -> str:
        label = self._quantity_labels[parameter.sound_name]
        if parameter.exceeds:
            label = f"excess of {label} over {self._quantity_labels[parameter.exceeds]}"
        return {REAL: "", POSITIVE: "log "}.get(parameter.support, "log-odds of ") + label

    def format_term(self, term: Term) -> str:
        """Return the coordinate of an intercept, or else the effect of a column on it."""
        coordinate = self._format_coordinate(term.parameter)
        if not term.column_index:
            return coordinate
        return f"effect of {self.format_column(term)} on {coordinate}"

    def format_column(self, term: Term) -> str:
        """Return the label of the formula's column that `term` multiplies."""
        return self.column_labels[term.design_matrix.names[term.column_index]]

    def _build_population_labels(self, hierarchy: Hierarchy) -> dict[str, str]:
        labels = {}
        for term in hierarchy.terms:
            label = self.format_term(term)
            if term.column_index:
                labels[term.name] = labels[f"effect {term.name}"] = label
            else:
                labels[f"mean {term.name}"] = f"mean {label}"
        varying = {
            x.name: self.format_term(x) for x in hierarchy.effects[: hierarchy.varying_count]
        }
        labels |= {f"sd {name}": f"standard deviation of {x}" for name, x in varying.items()}
        for first, second in combinations(varying, 2):
            pair = f"{varying[first]} with {varying[second]}"
            labels[f"corr {first} {second}"] = f"correlation of {pair}"
        spread_model = hierarchy.spread_model
        for index, (name, term) in enumerate(
            zip(spread_model.names, spread_model.terms, strict=True)
        ):
            effect = hierarchy.effects[spread_model.membership[:, index].argmax()]
            subject = self._format_coordinate(effect.parameter)
            if factors := sorted(effect.design_matrix.factors[effect.column_index]):
                predictor = " × ".join(format_factor(x, effect.design_matrix) for x in factors)
                subject = f"effect of {predictor} on {subject}"
            labels[f"sd_ratio {name}"] = (
                f"ratio of standard deviations of {subject}, for {self.format_column(term)}"
            )
        return labels

    def format_name(self, name: str) -> str:
        """Return the label of the row or column `name` of a table."""
        return capitalise(self.by_name[name])

    def format_meaning(self, name: str) -> str:
        """Return the meaning of the quantity `name`, or empty text if its label contains that."""
        quantity = self._model.quantities.get(name)
        return quantity.meaning if quantity and quantity.meaning not in self.by_name[name] else ""

    def format_unit(self, unit: str) -> str:
        """Return `unit` with its logarithm and any column of a formula in words."""
        unit = unit.replace("ln re 1 ", "log scale, ")
        for name in sorted(self.column_labels, key=len, reverse=True):
            if f" of {name}" in unit:
                return unit.replace(f" of {name}", f" of {self.column_labels[name]}", 1)
        return unit

    def format_predictors(self) -> str:
        """Return what each parameter depends on: `group for discount rate k and choice noise η`."""
        parameters: dict[str, list[str]] = {}
        for term in self._estimate.formula_terms:
            if term.column_index == 1:
                label = self._quantity_labels[term.parameter.sound_name]
                parameters.setdefault(format_list(format_terms(term.design_matrix)), []).append(
                    label
                )
        return "; ".join(f"{terms} for {format_list(names)}" for terms, names in parameters.items())

    @cached_property
    def _replacements(self) -> dict[str, str]:
        title = self._model.title
        replacements = {title: title.replace("_", " "), **_PHRASES}
        if hierarchy := self._hierarchy:
            replacements |= {f"for {name}, ": f"for the {x}, " for name, x in self.by_name.items()}
            formulas = "; ".join(format_formula(*x) for x in hierarchy.all_formulas.items())
            predictors = self.format_predictors() or "none"
            replacements[f"Formulas: {formulas}."] = f"Predictors: {predictors}."
            for name in hierarchy.split_names:
                label = self.column_labels[name]
                replacements |= {
                    f"{name} varies within": f"{capitalise(label)} varies within",
                    f"the effect of {name} is": "its own effect is",
                    f"that of mean({name})": "that of a person's mean is",
                }
        return replacements

    def format_message(self, message: str) -> str:
        """Return `message`, a flag or note of the library, without identifiers or arguments."""
        if not message:
            return message
        message = _NAME_LIST.sub(self._format_name_list, message)
        for phrase, replacement in self._replacements.items():
            message = message.replace(phrase, replacement)
        return message

    def _format_name_list(self, names: re.Match[str]) -> str:
        labels = self._quantity_labels
        return re.sub(r"(?<![\w'^])\w+", lambda word: labels.get(word[0], word[0]), names[0])

    def format_axis_label(self, label: str) -> str | None:
        """Return `name (unit)` in words, however it is wrapped. `None` if no name matches."""
        for name in sorted(self.by_name, key=len, reverse=True):
            pattern = r"\s*".join(map(re.escape, "".join(name.split())))
            if match := re.fullmatch(rf"{pattern}\s*(?:\((.*)\))?", label, re.DOTALL):
                unit = self.format_unit(" ".join((match[1] or "unitless").split()))
                return f"{self.format_name(name)} ({unit})".removesuffix(" (unitless)")
        return None
