"""Processes, durable writes, locks, secrets and the state store."""
