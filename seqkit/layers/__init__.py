"""Attention, blocks and positions over packed batches."""
