"""Collects one agent's events while its records are read."""

from typing import TypeAlias

from msgspec import Struct

from couldfail.transcripts.events import Event, Halt, HaltCause, Message, Prompt, Speaker
from couldfail.transcripts.halts import API_ERRORS, cause_in
from couldfail.transcripts.truncation import LONG, TextBudget

Slot: TypeAlias = list[Event] | Event | None
"""A list holds a call's events, and may still grow. None marks where the agent stopped."""

LONG_MESSAGE = 8 * LONG
MAX_DEPTH = 20
TOO_DEEP = f"its subagents are nested deeper than the limit of {MAX_DEPTH}"
_MAX_DAMAGE = 100
_RETRIED = (HaltCause.AUTHENTICATION, HaltCause.RATE_LIMIT, HaltCause.API_ERROR)


class Delegation(Struct):
    slots: list[list[Event]]
    """One for each time that the subagent was set to work, starting with the call that did it."""
    recorded: "Timeline | None" = None
    """What the parent's own file holds of the work."""


class Timeline:
    def __init__(self, holding: TextBudget, agent: str = "") -> None:
        self.holding = holding
        self.agent = agent
        self.slots: list[Slot] = []
        self.delegations: dict[str, Delegation] = {}
        self.format = self.cwd = self.session = self.status = ""
        self.skipped = 0
        self.damage: list[str] = []

    def add(self, event: Event) -> None:
        self.slots.append(self.own(event))

    def own(self, event: Event) -> Event:
        event.agent = self.agent
        self.holding.add(event)
        return event

    def prompt(self, line: int, text: str, speaker: Speaker = Speaker.PERSON) -> None:
        self.add(Prompt(line=line, text=self.holding.keep(text), speaker=speaker))

    def say(self, line: int, text: str, *, may_be_final: bool = True) -> Message | None:
        if (text := text.strip()).startswith("<think"):
            text = text.replace("</thinking>", "</think>", 1).split("</think>", 1)[-1].lstrip()
        if not text:
            return None
        if text.startswith(API_ERRORS) and "\n\n" not in text:
            self.halt(line, cause_in(text), text)
            return None
        message = Message(line=line, text=self.holding.keep(text, LONG_MESSAGE), final=may_be_final)
        self.add(message)
        return message

    def submit(self, line: int, text: str) -> None:
        """The agent hands in its work. Without words of its own, what it said just before is its report."""
        last = self.slots[-1] if self.slots else None
        if not (isinstance(last, Message) and last.text == text.strip()):
            self.say(line, text)
        self.stop()

    def stop(self) -> None:
        self.slots.append(None)

    def halt(self, line: int, cause: HaltCause, text: str) -> None:
        self.add(Halt(line=line, cause=cause, text=self.holding.keep(text.strip(), 1000)))

    def is_halted(self) -> bool:
        return isinstance(next((slot for slot in reversed(self.slots) if slot is not None), None), Halt)

    def delegate(self, agent: str, slot: list[Event]) -> Delegation:
        delegation = self.delegations.setdefault(agent, Delegation([]))
        delegation.slots.append(slot)
        return delegation

    def damaged(self, where: str) -> None:
        if len(self.damage) < _MAX_DAMAGE:
            self.damage.append(where)
        elif len(self.damage) == _MAX_DAMAGE:
            self.damage.append("more places are damaged")

    def events(self) -> list[Event]:
        """Settles, from what followed them, which messages were final and which errors ended the run."""
        backwards: list[Event] = []
        went_on = recovered = False
        for slot in reversed(self.slots):
            if slot is None:
                went_on = False
            elif isinstance(slot, list):
                backwards += reversed(slot)
                went_on = recovered = True
            elif isinstance(slot, Halt):
                repeated = bool(backwards) and isinstance(backwards[-1], Halt) and backwards[-1].agent == self.agent
                if not (slot.cause in _RETRIED and (recovered or repeated)):
                    backwards.append(slot)
                    went_on = True
            else:
                backwards.append(slot)
                if isinstance(slot, Message):
                    slot.final = slot.final and not went_on
                    recovered = True
                elif not isinstance(slot, Prompt):
                    went_on = recovered = True
                elif slot.speaker is not Speaker.HARNESS:
                    went_on = recovered = False
        return backwards[::-1]
