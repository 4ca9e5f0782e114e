"""Formulas for conditions and covariates, and their design matrices."""
