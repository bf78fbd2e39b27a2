"""The outbox and the channels behind it."""
