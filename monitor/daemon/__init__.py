"""The long-running process: it polls, schedules, saves and serves."""
