"""What couldfail has to know of an agent client. The defaults are those that most clients share.

Every hook loads these modules, so what only `doctor` needs is imported where it is used.
"""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from couldfail.gate.events import Answer, Moment

if TYPE_CHECKING:
    from couldfail.agents.diagnostics import HookInspection

Json = dict[str, Any]

SESSION, TASK, CLAIM = "couldfail-doctor", "Fix add().", "Done: add() is fixed."
"""Of the session that `doctor` plays."""
Rounds = list[dict[str, str]]
"""The files that the agent writes in it before each of its claims."""


class Launch:
    """The process that started a hook, with the hook's own variables and the session that its payload names."""

    def __init__(self, argv: list[str], env: Mapping[str, str], session: str) -> None:
        self.argv, self.env, self.session = argv, env, session

    def arguments_of(self, *programs: str) -> list[str]:
        """Empty for any other program. Node and its options may come first, and what follows `--` is a prompt."""
        names = [word.rpartition("/")[2].partition(".")[0] for word in self.argv]
        scripts = [at for at, word in enumerate(self.argv) if at and not word.startswith("-")]
        at = scripts[0] if scripts and names[0] in ("node", "nodejs", "bun") else 0
        words = self.argv[at + 1 :] if names and names[at] in programs else []
        return words[: words.index("--")] if "--" in words else words

    def options_of(self, *programs: str) -> set[str]:
        return {word.partition("=")[0] for word in self.arguments_of(*programs)}


class Client:
    name: str
    title: str
    events: Mapping[str, Moment] = {
        "SessionStart": Moment.START,
        "SessionEnd": Moment.END,
        "UserPromptSubmit": Moment.PROMPT,
        "Stop": Moment.STOP,
        "SubagentStart": Moment.START,
        "SubagentStop": Moment.STOP,
    }
    observed = True
    """False where the protocol comes from documentation alone, and its transcript is not relied on."""
    hears_at_prompts = True
    """Whether the answer to a prompt's hook can carry words to the agent."""
    gives_subagents_transcripts = True
    names_event = True
    """Whether its payloads name their event. If not, its hook commands do."""
    starts_subagents_in_own_transcript = False
    """Whether `transcript_path` is the subagent's own when one starts."""
    shell_variables: tuple[str, ...] = ()
    """What it sets for the commands that its agent runs."""
    project_variable = ""
    """Gives a hook the project's folder."""

    settings: str
    """Its project's hook file, from the repository's root."""
    plugin = ""
    """The file, from the repository's root, that runs those hooks for a client that has none of its own."""
    borrows_hooks_of = ""
    """For a client that `init` has no name for: the client whose hook file it runs."""
    grouped = True
    """Whether an event lists groups of handlers. A file that lists handlers directly has a `version`."""
    needs_type = True
    """Whether a handler has to say that it is a command."""
    command_key, timeout_key = "command", "timeout"
    milliseconds = False
    seconds_below = 0
    """Where it takes a small timeout for seconds, though `init` writes milliseconds."""
    default_seconds: float | None = None
    longest_seconds: Mapping[str, int] = {}
    """For the events whose timeouts it limits."""
    stop_fields: Mapping[str, object] = {}
    """What else a stop's handler needs."""
    reads_comments = False
    reads_bom = True
    trust_step = ""
    """What a person has to do before it runs the hooks."""
    ungated_modes: Mapping[str, str] = {}
    """Each way of running it in which the gate cannot work, and what to do there."""

    def sent(self, payload: Json, named: "Client") -> bool:
        """Whether this is its payload, though the hook was installed for `named`."""
        return False

    def unnamed_event(self, payload: Json) -> str:
        """Going by its keys, where neither the payload nor the hook's command names the event."""
        return ""

    def is_repeat(self, event: str, payload: Json) -> bool:
        """Whether another of its events tells the same thing better."""
        return False

    def is_main_stop(self, event: str) -> bool:
        return self.events[event] is Moment.STOP and not event.lower().startswith("subagent")

    def is_headless(self, launch: Launch) -> bool:
        """From sure signs only. A variable alone is none, since every child of the client inherits it."""
        return False

    def block(self, note: str) -> Json:
        """Codex lets an agent go if a block has any other key."""
        return {"decision": "block", "reason": note}

    def allow(self, event: str, moment: Moment | None, answer: Answer) -> Json:
        output: Json = {"systemMessage": answer.person} if answer.person else {}
        context = {"hookEventName": event, "additionalContext": answer.agent}
        return output | {"hookSpecificOutput": context} if answer.agent else output

    def printed(self, output: Json, person: str) -> tuple[str, str]:
        """The text for stdout and for stderr. `person` is for a client whose `output` has no place for it."""
        return json.dumps(output) if output else "", ""

    def answer_in(self, out: str) -> str:
        """The part of a hook's stdout that it reads as JSON."""
        return out

    def stop_handler_fault(self, event: str, fields: Json) -> tuple[str, str] | None:
        """The rule and the message."""
        return None

    def inspect(self, setup: "HookInspection") -> None:
        """Reports what makes it skip installed hooks: a switch in its settings, or a lack of trust."""
        return

    def sample_payload(self, event: str, root: str, transcript: str) -> Json:
        """The fields that every event has."""
        return {"session_id": SESSION, "cwd": root, "hook_event_name": event, "transcript_path": transcript}

    def sample_stop(self, *, again: bool) -> Json:
        return {"stop_hook_active": again, "last_assistant_message": CLAIM}

    def sample_transcript(self, root: str, rounds: Rounds) -> Iterator[Json]:
        return iter(())


class PluginClient(Client):
    """Its plug-in speaks the usual protocol on its behalf."""

    events: Mapping[str, Moment] = {name: at for name, at in Client.events.items() if not name.startswith("Subagent")}
    grouped = needs_type = reads_bom = False
    default_seconds = 600

    def is_headless(self, launch: Launch) -> bool:
        """The plug-in sets this for the hook alone."""
        return launch.env.get("COULDFAIL_HEADLESS") == launch.session
