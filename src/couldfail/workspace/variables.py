"""Which environment variables a child gets."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

_WITHHELD = re.compile(
    # Git's own, apart from those that only say where its programs and certificates are.
    r"GIT_(?!SSL_CA|EXEC_PATH$).*"
    # Agent clients and model providers.
    r"|(CLAUDE|CODEX|GEMINI|CURSOR|COPILOT|GITHUB_COPILOT|OPENCODE|AIDER|OPENHANDS|CLINE|WINDSURF|MCP)(CODE|_.*)|AI_AGENT"
    r"|QWEN_.*|PI_(SESSION_.*|CODING_AGENT.*)"
    r"|(ANTHROPIC|OPENAI|AZURE_OPENAI|OPENROUTER|GOOGLE_GEMINI|GOOGLE_GENAI|GOOGLE_GENERATIVE_AI|LITELLM|LLM)_.*"
    r"|(GOOGLE|MISTRAL|COHERE|CO|GROQ|XAI|GROK|DEEPSEEK|TOGETHER(_?AI)?|FIREWORKS(_AI)?|PERPLEXITY(AI)?|PPLX|REPLICATE"
    r"|CEREBRAS|MOONSHOT|DASHSCOPE|VOYAGE|NVIDIA|AZURE(_AI)?|AI21|OLLAMA|AI_GATEWAY)_API_(KEY|TOKEN)"
    r"|HF_TOKEN|HUGGING_?FACE_?(HUB_)?(API_)?(TOKEN|KEY)|AWS_BEARER_TOKEN_BEDROCK"
    # Ours, and those of a runner that we are ourselves running under or that would narrow the suite.
    r"|COULDFAIL_.*|PYTEST_(ADDOPTS|PLUGINS|CURRENT_TEST|VERSION|XDIST_WORKER.*|XDIST_TESTRUNUID)|PYTHONOPTIMIZE"
    r"|NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(_.*)?|npm_(lifecycle|package)_.*|npm_config_local_prefix"
    # A shell's bookkeeping and its terminal.
    r"|_|PWD|OLDPWD|SHLVL|MAKEFLAGS|MFLAGS|MAKELEVEL|FORCE_COLOR|NO_COLOR|COLUMNS|LINES"
)
_VOLATILE = re.compile(
    # Whole names, since a project may well have a TERMS_URL, a WINDOW_SIZE or an SSH_HOST of its own.
    r"TERM(_PROGRAM(_VERSION)?|_SESSION_ID|CAP|INFO(_DIRS)?|INAL_EMULATOR|INATOR_(UUID|DBUS_NAME|DBUS_PATH))?|COLORTERM"
    r"|TMUX(_PANE|_TMPDIR)?|STY|WINDOW(ID|PATH)?|SSH_(AUTH_SOCK|AGENT_PID|CLIENT|CONNECTION|TTY|ASKPASS)|GPG_TTY"
    r"|XDG_SESSION_(ID|TYPE|CLASS|DESKTOP|PATH)|DBUS_(SESSION_BUS_(ADDRESS|PID|WINDOWID)|STARTER_(ADDRESS|BUS_TYPE))"
    r"|ITERM_(SESSION_ID|PROFILE)|KITTY_(WINDOW_ID|PID|LISTEN_ON|PUBLIC_KEY|INSTALLATION_DIR|SHELL_INTEGRATION)"
    r"|WEZTERM_(PANE|UNIX_SOCKET|EXECUTABLE(_DIR)?|CONFIG_(DIR|FILE))|STARSHIP_(SESSION_KEY|SHELL)"
    r"|VSCODE_(GIT_(ASKPASS_(NODE|MAIN|EXTRA_ARGS)|IPC_HANDLE)|IPC_HOOK(_CLI)?|PID|CWD|INJECTION|NONCE|NLS_CONFIG)"
    r"|ATUIN_(SESSION|HISTORY_ID)|HYPERFINE_(RANDOMIZED_ENVIRONMENT_OFFSET|ITERATION)"
    r"|SECURITYSESSIONID|INVOCATION_ID|JOURNAL_STREAM|PS[0-4]|LS_COLORS"
)


def inherited(passed_on: Collection[str] = ()) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name in passed_on or not _WITHHELD.fullmatch(name)}


def lasting(variables: Mapping[str, str], named: Collection[str] = ()) -> list[tuple[str, str]]:
    """Without those that differ between two terminals of one user, unless a contract has `named` them."""
    return sorted(item for item in variables.items() if item[0] in named or not _VOLATILE.fullmatch(item[0]))


def relocated(variables: Mapping[str, str], checkout: Path, copy: Path) -> dict[str, str]:
    """Paths into the checkout, as in PYTHONPATH or a database URL, lead into the copy."""
    pattern = re.compile(rf"(?<![\w.-]){re.escape(str(checkout))}(?=$|[/:\s\"'])")
    kept = ("HOME", "VIRTUAL_ENV", "CONDA_PREFIX")
    return {k: v if k in kept else pattern.sub(lambda _: str(copy), v) for k, v in variables.items()}
