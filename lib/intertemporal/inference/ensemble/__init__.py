"""The estimator `emcee`, which samples each group's posterior separately."""
