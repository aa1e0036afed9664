"""What a container runs: its variables, the scripts that its shells read, and the launcher that they start."""
