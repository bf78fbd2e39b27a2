"""The tick: claims, gates, triage, execution and the commit."""
