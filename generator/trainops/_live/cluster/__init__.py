"""Reads a live cluster, and asks its API server for verdicts."""
