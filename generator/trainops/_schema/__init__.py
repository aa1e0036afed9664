"""What the API server knows of each kind, and what it refuses on structure alone."""
