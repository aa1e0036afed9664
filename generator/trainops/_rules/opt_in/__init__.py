"""Rules of a platform team's own choosing. Each is off until a policy configures it."""
