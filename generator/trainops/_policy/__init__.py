"""A project's policy: rule settings, waivers and admission policies."""
