from fuzz import agent_targets, code_targets

TARGETS = code_targets.TARGETS | agent_targets.TARGETS
