"""Saving and importing torch models. The only place that knows foreign tensor names."""
