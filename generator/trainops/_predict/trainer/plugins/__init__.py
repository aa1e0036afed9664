"""Trainer's plugins, a module for each as upstream has them. `registry.py` lists those of the ML policies."""
