"""What every predictor is given, and what it gives back."""
