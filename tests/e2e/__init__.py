"""Scenarios that score trainops by what a real Argo CD does with its output. `make e2e` runs them."""
