"""Intervals of participants who are fitted alone, under common kinds of misspecification."""

from benchmarks.error_rates.sections.separate import (
    EXPONENTIAL,
    LAPSES,
    UNEQUAL_NOISE,
    build_scenarios,
)

SCENARIOS = build_scenarios([LAPSES, EXPONENTIAL, UNEQUAL_NOISE], [27])
