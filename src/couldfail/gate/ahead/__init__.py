"""Work that is done while the agent works, so that its stop has little left to do."""
