"""What users hold: text in, results out."""
