"""Error analysis of a translator, and its report."""
