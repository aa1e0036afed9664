"""JobSet's webhook and controller."""
