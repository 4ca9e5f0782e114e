"""The estimator `ml`, and its confidence intervals."""
