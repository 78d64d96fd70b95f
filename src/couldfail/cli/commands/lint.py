from argparse import Namespace

from couldfail.cli.arguments import located
from couldfail.cli.render import print_report
from couldfail.lint.report import lint


def run(arguments: Namespace) -> int:
    paths = [located(arguments, path) for path in arguments.paths]
    return print_report(lint(arguments.folder, paths), arguments.format)
