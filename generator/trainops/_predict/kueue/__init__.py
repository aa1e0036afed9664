"""Kueue: its webhooks, queues, flavors and admission."""
