from argparse import Namespace
from pathlib import Path

from couldfail.claims.job import audit_named
from couldfail.cli.arguments import located
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render import print_report
from couldfail.core.errors import UsageError


def run(arguments: Namespace) -> int:
    if bool(arguments.files) + arguments.last + bool(arguments.text) != 1:
        raise UsageError("audit takes transcripts, or --last, or --text FILE: give one of them")
    if arguments.text:
        return _plain_report(arguments)
    if arguments.base:
        raise UsageError("--base goes with --text; to join a transcript with live checks, use `verify --transcript`")
    named = [_newest(arguments.folder)] if arguments.last else [_file(arguments, file) for file in arguments.files]
    with progress_on_stderr() as progress:
        report = audit_named(named, progress)
    return print_report(report, arguments.format)


def _file(arguments: Namespace, file: Path) -> Path:
    return Path("/dev/stdin") if str(file) == "-" else located(arguments, file)


def _newest(folder: Path) -> Path:
    from couldfail.transcripts.finding import newest_for, searched_folders

    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    here = folder.resolve()
    root = next((above for above in (here, *here.parents) if (above / ".git").exists()), here)
    if found := newest_for([root]):
        return found
    raise UsageError(f"no transcript of a session in {root} is in {', '.join(map(str, searched_folders()))}")


def _plain_report(arguments: Namespace) -> int:
    from couldfail.verification.request import Request
    from couldfail.verification.with_transcript import verify_text

    with progress_on_stderr() as progress:
        report = verify_text(
            Request(folder=arguments.folder, base=arguments.base), _file(arguments, arguments.text), progress
        )
    return print_report(report, arguments.format)
