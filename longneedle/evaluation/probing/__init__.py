"""Finds an effective length, or compares two models, from as few rows as will do."""
