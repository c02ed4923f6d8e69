"""Typed settings: the source of flags, YAML and help."""
