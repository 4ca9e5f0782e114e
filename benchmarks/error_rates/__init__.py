"""Measure the error rate of every interval, test, flag and comparison on simulated studies."""
