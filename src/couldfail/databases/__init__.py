"""A throwaway database for each run, in place of the one on this machine that the project's settings name."""
