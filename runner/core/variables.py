"""The environment variables by which a process knows what started it."""

RUN_VARIABLE = "RUNNER_RUN_ID"
CHAT_VARIABLE = "RUNNER_CHAT"
"""Set while an agent answers a chat message, to the chat's target."""
AGENT_VARIABLE, FOLDER_VARIABLE = "RUNNER_AGENT", "RUNNER_FOLDER"
"""Set for an agent: its name in config.toml, and the folder that it works in."""
