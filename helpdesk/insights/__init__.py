"""Reports, replay and surveillance."""
