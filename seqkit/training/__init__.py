"""LightningModules, one per objective, and the trainer set-up."""
