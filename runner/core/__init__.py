"""Jobs, schedules and the planner. Pure: no I/O and no clock."""
