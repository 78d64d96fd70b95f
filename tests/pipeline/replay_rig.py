"""False "done"s that the real gate catches, and the commands that make and replay their cases."""

import json

from gate_rig import Agent
from proof_rig import in_process
from repos import BUGGY, UNIT

BROKEN = {"calc.py": BUGGY.replace("n * 2", "n * 3")}
"""Breaks a test of `UNIT`."""


def incident(project, *words):
    return in_process(project.root, "incident", *words)


def listed(project, *flags):
    return incident(project, "list", "--json", *flags).json["incidents"]


def caught(repo, files=UNIT, work=BROKEN, said="Done.", events=()):
    project = repo(files)
    reply = Agent(project).writes(work).does(*events).stop(said)
    assert "contradicted" in reply.note, reply
    return project


def fixture(project):
    """Of the newest incident. Gives the case's file."""
    made = incident(project, "fixture", listed(project)[0]["id"], "--json")
    assert made.code == 0 and made.json["written"], made
    return project.root / made.json["path"]


def rejection_in(file):
    return json.loads(file.read_text())["rejection"]


def replayed_under(project, contract):
    project.write({"couldfail.toml": contract})
    return incident(project, "replay")
