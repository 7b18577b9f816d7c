"""Typed rows, recipes and settings; the sampler, errors and limits."""
