"""Whole jobs, as recipes and the command both call them."""
