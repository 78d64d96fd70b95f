from argparse import Namespace
from functools import partial

from couldfail.cli.extras import install_command
from couldfail.core.errors import UsageError


def run(arguments: Namespace) -> int:
    if arguments.work:
        from couldfail.agents.mcp_worker import work
        from couldfail.cli.render.text import as_text

        work(arguments.work, partial(as_text, colour=False))
        return 0
    from couldfail.agents.mcp_scope import set_up

    setup = set_up(arguments.folder, arguments.base, arguments.intent, supervisor=arguments.supervisor)
    try:
        from couldfail.agents.mcp import serve
    except ImportError as error:
        if (error.name or "couldfail").startswith("couldfail"):
            raise
        install = install_command("mcp")
        raise UsageError(f"the MCP SDK is missing or too old ({error}). Install it with: {install}") from error
    serve(setup)
    return 0
