"""Small, unlike projects, each with the changes made to it. A model wrote and labelled all of them."""

from benchmarks.accuracy.projects import agenda, feedsync, logscan, recent, stockroom, switchboard, turnstile

PROJECTS = tuple(module.PROJECT for module in (stockroom, feedsync, switchboard, agenda, turnstile, logscan, recent))
