"""Notices, progress, the local log and W&B. No torch."""
