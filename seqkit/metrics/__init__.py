"""Scores for a model's output."""
