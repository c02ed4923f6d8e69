"""The model folder: version, lock and safe writes. No torch."""
