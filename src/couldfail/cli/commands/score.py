import hashlib
import sys
from argparse import Namespace
from pathlib import Path

import msgspec
from msgspec.structs import replace

from couldfail.cli.arguments import located
from couldfail.cli.dispatch import USAGE
from couldfail.cli.progress import progress_on_stderr
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.kinds.http import HttpSpec
from couldfail.core.secrets import mask
from couldfail.core.text import inert, spelt_out, toml_text
from couldfail.core.verdict import overall
from couldfail.pipeline.score.card import Card
from couldfail.pipeline.score.job import blank_card, score
from couldfail.pipeline.score.product import ScoreRequest
from couldfail.verification.request import ChosenContract
from couldfail.workspace.crashes import keep_traceback
from couldfail.workspace.reading import MAX_NAMED_BYTES, read_limited


def run(arguments: Namespace) -> int:
    request = _request(arguments)
    verdicts, misused = [], False
    for name in arguments.products or ["."]:
        try:
            if not name:
                raise UsageError("a product's folder is named by an empty argument")
            with progress_on_stderr() as progress:
                card = score(name, located(arguments, Path(name)), request, progress)
        except (UsageError, UnavailableError, OSError) as error:
            card = _unscored(name, request, str(error))
            misused |= isinstance(error, UsageError)
        except Exception as error:
            card = _unscored(name, request, f"crashed: {type(error).__name__}: {error}; {keep_traceback(error)}")
        sys.stdout.buffer.write(msgspec.json.encode(card) + b"\n")
        sys.stdout.flush()
        verdicts.append(card.verdict)
    return USAGE if misused else overall(verdicts).exit_code


def _unscored(name: str, request: ScoreRequest, why: str) -> Card:
    why = mask(spelt_out(why))
    print(f"couldfail: {inert(why)}", file=sys.stderr)
    return replace(blank_card(name, request), reason=why)


def _request(arguments: Namespace) -> ScoreRequest:
    spec, contract = arguments.spec, None
    if arguments.contract:
        text = toml_text(_read(arguments, arguments.contract, "contract"), str(arguments.contract))
        contract = ChosenContract(parse_contract(text, str(arguments.contract)), "flag", text)
    return ScoreRequest(
        mutants=arguments.mutants,
        contract=contract,
        probe=_probe(arguments),
        cost=arguments.cost,
        spec_digest=spec and hashlib.sha256(_read(arguments, spec, "spec")).hexdigest(),
        tag=arguments.tag and spelt_out(arguments.tag),
    )


def _read(arguments: Namespace, file: Path, what: str) -> bytes:
    try:
        return read_limited(located(arguments, file), MAX_NAMED_BYTES, or_pipe=True)
    except OSError as error:
        raise UsageError(f"cannot read the {what} {file}: {error.strerror}") from error


def _probe(arguments: Namespace) -> HttpSpec | None:
    if arguments.url is None and not (arguments.start or arguments.contains):
        return None
    if not all(text.strip() for text in arguments.contains):
        raise UsageError("--contains is empty, so it would tell nothing")
    probe = HttpSpec(url=arguments.url or (), start=arguments.start, contains=tuple(arguments.contains))
    if mistake := probe.mistake():
        raise UsageError(f"the deploy probe (--url, --start): {mask(mistake)}")
    return probe
