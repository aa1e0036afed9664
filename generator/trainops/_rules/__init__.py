"""The rules, and the settings and waivers that govern them."""
