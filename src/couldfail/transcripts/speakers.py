"""Who really wrote a message that is dressed as the user's."""

from couldfail.transcripts.events import Speaker

_HOOK = ("Stop hook feedback", "SubagentStop hook feedback", "[Stop hook feedback]", "<hook_prompt", "couldfail:")
_HARNESS = (
    # Claude Code
    "<system-reminder>",
    "<task-notification>",
    "<bash-notification>",
    "<local-command-",
    "<command-name>",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-prompt-submit-hook>",
    "<ide_opened_file>",
    "<ide_selection>",
    "Caveat: The messages below",
    "This session is being continued from a previous conversation",
    # Codex
    "<environment_context>",
    "<user_instructions>",
    "<user_shell_command>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<skill>",
    "<recommended_plugins>",
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec",
    # Gemini CLI
    "<session_context>",
    "<state_snapshot>",
    "This is the Gemini CLI. We are setting up the context",
    "System: ",
    # Copilot CLI
    "<system_notification>",
    "<skill-context",
)


def speaker_of(text: str, otherwise: Speaker = Speaker.PERSON) -> Speaker:
    """`otherwise` is who the client says it was."""
    start = text[:200].lstrip()
    if start.startswith(_HOOK):
        return Speaker.HOOK
    if not start.startswith(_HARNESS):
        return otherwise
    # A reminder is often put in front of what the person typed.
    if start.startswith("<system-reminder>") and "</system-reminder>" in text:
        rest = text.rpartition("</system-reminder>")[2]
        return speaker_of(rest, otherwise) if rest.strip() and "<system-reminder>" not in rest else Speaker.HARNESS
    return Speaker.HARNESS
