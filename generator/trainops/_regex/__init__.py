"""Go's regular expressions, matched without backtracking. Every pattern that a user writes is run here."""
