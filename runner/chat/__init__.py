"""One conversation about the schedule, at the terminal and over Telegram."""
