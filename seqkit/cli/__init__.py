"""Flags in, text or JSON out. One file per command."""
