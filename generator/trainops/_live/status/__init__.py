"""`status`: what has become of the project's jobs on a live cluster."""
