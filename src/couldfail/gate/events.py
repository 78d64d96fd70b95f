"""What a client tells the gate, and what the gate answers."""

from enum import StrEnum
from typing import NamedTuple

PREFIX = "couldfail:"
"""Starts every note, so that one which comes back as a user's message is known for ours."""


class Moment(StrEnum):
    START = "start"
    PROMPT = "prompt"
    MESSAGE = "message"
    """The agent's words, from a client that leaves them out of its stop."""
    STOP = "stop"
    END = "end"


class HookEvent(NamedTuple):
    client: str
    moment: Moment
    session: str
    cwd: str
    agent: str = ""
    """A subagent's id."""
    transcript: str = ""
    expects_transcript: bool = True
    """False for clients whose transcripts we cannot count on reading."""
    message: str | None = None
    """The agent's last message, where the client gives exactly that."""
    said: str | None = None
    """Text that holds the last message, and perhaps earlier ones."""
    prompt: str = ""
    turn: str = ""
    continued: bool = False
    """The client says that a stop hook sent the agent back, so no new turn has begun."""
    resumed: bool = False
    busy: bool = False
    """Background tasks are still running, so the agent will be woken again."""
    hears: bool = True
    """Whether this hook's answer can carry words to the agent."""
    role: str = ""
    """The type of agent, such as `code-reviewer`, where the client tells it."""
    client_folders: tuple[str, ...] = ()
    """The names of the folders in which clients keep their own plans and memory, which are no work."""
    headless: bool = False
    """Nobody will prompt again, so no hook follows this stop."""
    timeout: float | None = None
    """The seconds after which the client ends a stop's hook, where they are known."""


class Answer(NamedTuple):
    block: str = ""
    """The note that sends the agent back."""
    person: str = ""
    agent: str = ""
    """For the agent's next request, without blocking."""
