"""What a variable is for, which decides whether a reporter's value of it may be applied."""

import re

_SESSION = re.compile(
    # Where things are on one machine.
    r"PATH|HOME|PWD|OLDPWD|TMPDIR|TE?MP|MAIL|SHELL|ZDOTDIR|ZSH.*|(MAN|INFO|F|CD)PATH|XDG_.*|VIRTUAL_ENV.*|_?CONDA.*|_CE_.*"
    r"|(PYENV|RBENV|NVM|FNM|ASDF|_*MISE|VOLTA|SDKMAN|HOMEBREW|DIRENV|MAMBA|NIX)_.*|GO(PATH|ROOT|BIN|CACHE|MODCACHE)"
    r"|(JAVA|CARGO|RUSTUP|GEM|PNPM|MAVEN|GRADLE_USER|ANDROID|POETRY|PIPX)_HOME|UV|UV_(PROJECT_ENVIRONMENT|NO_SYNC|RUN_.*)"
    r"|.*_CA_(BUNDLE|CERTS.*)|SSL_CERT_(FILE|DIR)|PIP_CERT|.*_SSL_ROOTS_.*|GIT_SSL_CA.*|PYTHONDONTWRITEBYTECODE"
    r"|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY|WORKSPACE|EVENT_PATH)|RUNNER_(TEMP|TOOL_CACHE|WORKSPACE)"
    # A login, its desktop and its shell.
    r"|_|__.*|SHLVL|PS[0-4]|LS_?COLORS|(GIT_|MAN)?(EDITOR|PAGER)|VISUAL|BROWSER|.*ASKPASS.*"
    r"|PROMPT(\d|_(COMMAND|DIRTRIM|EOL_MARK))?|HIST(FILE(SIZE)?|SIZE|CONTROL|IGNORE|TIMEFORMAT|CMD)|LESS(?!ON).*"
    r"|(WAYLAND_)?DISPLAY|XAUTHORITY|SESSION_MANAGER|DESKTOP_.*|INVOCATION_ID|JOURNAL_STREAM|SECURITYSESSIONID|STY|TMUX.*"
    r"|(SSH|GPG|DBUS|GNOME|KDE|GTK|XPC|SUDO|SYSTEMD|TERM|ITERM|KITTY|WEZTERM|VTE|WT|VSCODE|STARSHIP|ATUIN)_.*|WINDOWID"
    # Whatever started the process: an agent, a runner, git, or ourselves.
    r"|(CLAUDE|CODEX|GEMINI_CLI|CURSOR|COPILOT|OPENCODE|AIDER|OPENHANDS|CLINE|WINDSURF)(CODE|_.*)|AI_AGENT|COULDFAIL_.*"
    r"|QWEN_CODE.*|PI_(SESSION_.*|CODING_AGENT.*)"
    r"|PYTEST_(CURRENT_TEST|VERSION|XDIST_(WORKER.*|TESTRUNUID))|NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(_.*)?"
    r"|npm_(?!config).*|npm_config_(local_prefix|user_agent)|INIT_CWD|MAKELEVEL|MFLAGS|MAKEFLAGS"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|EXEC_PATH|.*OBJECT_DIRECTOR.*|TERMINAL_PROMPT)"
)
_IDENTITY = re.compile(r"HOST|HOSTNAME|USER|USERNAME|LOGNAME")
_STEERING = re.compile(
    r"(LD|DYLD|GIT|BASH|PIP|UV|POETRY|YARN|PNPM|BUN|COREPACK|BUNDLE|GEM|CGO|CMAKE|OPENSSL|LUA|DOTNET_STARTUP|CORECLR)_.*"
    r"|CARGO(?!_(TERM_.*|INCREMENTAL)$).*|RUST(C|DOC|UP|FLAGS).*|GO(FLAGS|PROXY|ENV|TOOLCHAIN|SUMDB|INSECURE|WORK|AUTH)"
    r"|(?i:npm_config_.*|.*_proxy)|SHELLOPTS|BASHOPTS|IFS|GCONV_PATH|LOCPATH|NLSPATH|HOSTALIASES|GLIBC_TUNABLES"
    r"|PYTHON(PATH|HOME|STARTUP|USERBASE|BREAKPOINT|INSPECT|EXECUTABLE|PLATLIBDIR|PYCACHEPREFIX)|PYTEST_(ADDOPTS|PLUGINS)"
    r"|NODE_(OPTIONS|PATH|REPL_.*|TLS_REJECT_UNAUTHORIZED)|PERL5?(OPT|LIB|DB)|RUBY(OPT|LIB)|PHPRC|PHP_INI_SCAN_DIR"
    r"|.*JAVA_(TOOL_)?OPT(ION)?S|(MAVEN|GRADLE|SBT)_(OPTS|ARGS)|CLASSPATH|COVERAGE_(PROCESS_.*|RCFILE)|SSLKEYLOGFILE"
    r"|CC|CXX|CPP|LD|AR|MAKE|PYTHON|NODE|(C|CXX|CPP|LD|GNUMAKE)FLAGS|MAKEFILES|PKG_CONFIG.*|CURL_HOME|WGETRC|NETRC"
    r"|DOCKER_(HOST|CONFIG|CONTEXT|CERT_PATH)|KUBECONFIG|AWS_(ENDPOINT_URL.*|CONFIG_FILE|SHARED_CREDENTIALS_FILE)"
    r"|(ANTHROPIC|OPENAI|AZURE_OPENAI|HF)_(BASE_URL|API_BASE|ENDPOINT)|.*_(CMD|COMMAND|EXECUTABLE|BINARY|BIN)"
)
_INSTALLING = re.compile(
    r"(PIP|UV|POETRY|YARN|PNPM|COREPACK|BUN_INSTALL|GIT|RUSTUP|CARGO_(HTTP|NET|REGISTR\w+))(_.*)?|(?i:npm_config_.*)"
    r"|GO(PROXY|SUMDB|INSECURE|AUTH|TOOLCHAIN)|BASH_(FUNC_|SILENCE_|VERSION).*|PYTHONSTARTUP|NODE_REPL_.*|KUBECONFIG"
)
_PLUMBING = re.compile(r"(?i:.*_proxy)|(DY)?LD_LIBRARY_PATH|PYTHONHOME|DOCKER_(HOST|CONFIG|CONTEXT|CERT_PATH)")
_SET_BY_THE_RUN = re.compile(
    r"_|PATH|HOME|PWD|OLDPWD|SHLVL|COULDFAIL_.*|VITEST(_.*)?|JEST_WORKER_ID|NODE_TEST_CONTEXT|npm_.*|INIT_CWD"
    r"|PYTEST_(CURRENT_TEST|VERSION|XDIST_.*)|UV|UV_(PROJECT_ENVIRONMENT|NO_SYNC|RUN_.*)"
    r"|MAKE(LEVEL|FLAGS)?|MFLAGS|VIRTUAL_ENV|GIT_TERMINAL_PROMPT|PYTHONDONTWRITEBYTECODE"
)
_STEERING_VALUES = {"ENV": r"[/$`]", "PYTHONWARNINGS": r"::\w+\."}
"""Harmless as `ENV=production`. Other values name a script, or a module to import."""
_REMOTE_LOGIN = re.compile(r"://[^\s/:@]*:\S+@(?!(localhost|127\.[\d.]+|\[::1\])(?![\w.-]))[^@]*$")
_SURROUNDINGS = re.compile(
    r"(^|_)(CONTAINER(IZED)?|DOCKER|PODMAN|KUBERNETES|K8S|DEVCONTAINER|CODESPACES|SANDBOX(ED)?|WSL|ECS|LAMBDA|CI"
    r"|GITHUB_ACTIONS|JENKINS|BUILDKITE|CIRCLECI|TRAVIS|TF_BUILD|CONTINUOUS_INTEGRATION)(_|$)",
    re.I,
)
_RUNTIME = re.compile(
    r"CI|TZ|LANG|LANGUAGE|LC_[A-Z]+|NODE_ENV|GODEBUG|GOMAXPROCS|PYTHON(HASHSEED|UTF8|IOENCODING|UNBUFFERED|WARNINGS)"
)


def is_of_the_session(name: str) -> bool:
    """It describes one machine or login, and means nothing on another."""
    return bool(_SESSION.fullmatch(name))


def is_identity(name: str) -> bool:
    """Noise as well, but it can be carried over for code that asks for it."""
    return bool(_IDENTITY.fullmatch(name))


def danger_of(name: str, value: str) -> str | None:
    """Why a file from somebody else may not set this."""
    if _STEERING.fullmatch(name) or (name in _STEERING_VALUES and re.search(_STEERING_VALUES[name], value)):
        return "it can run code or redirect programs"
    return "it would log the check in to another host" if _REMOTE_LOGIN.search(value) else None


def is_for_installing(name: str) -> bool:
    """It steers package managers and other tools around the code, and seldom a run of it."""
    return bool(_INSTALLING.fullmatch(name))


def is_needed_here(name: str) -> bool:
    """Without it, this machine's programs may not start or connect."""
    return bool(_PLUMBING.fullmatch(name)) or is_for_installing(name)


def is_set_by_the_run(name: str) -> bool:
    """A shell, a test runner or couldfail gives it a value, whatever the reporter had."""
    return bool(_SET_BY_THE_RUN.fullmatch(name))


def marks_surroundings(name: str) -> bool:
    """Whether containers or CI are likely to set it."""
    return bool(_SURROUNDINGS.search(name))


def is_read_by_runtimes(name: str) -> bool:
    """It changes a run though the project's own code never names it."""
    return bool(_RUNTIME.fullmatch(name))
