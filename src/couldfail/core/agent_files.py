"""Where agent clients keep their files in a project."""

AGENT_FOLDERS = (".claude", ".codex", ".cursor", ".gemini", ".opencode", ".pi", ".qwen")
IN_AGENT_FOLDER = rf"\.({'|'.join(folder[1:] for folder in AGENT_FOLDERS)})"
HOOK_FILES = (
    r"\.(claude|gemini|qwen)/settings[^/]*\.json|\.(codex|cursor)/hooks\.json"
    r"|\.(pi|opencode)/((extensions|plugins)/)?couldfail\.js(on)?"
)
