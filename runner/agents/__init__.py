"""One module per kind of agent, behind `ask`."""
