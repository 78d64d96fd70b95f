"""What is allowed and what is blamed, without starting anything."""

import socket
import struct

import pytest

from couldfail.core.cases import Case, Results, Status
from couldfail.core.change import FileChange
from couldfail.core.errors import UsageError
from couldfail.core.roles import Role
from couldfail.engine.refused_tests import refused_tests
from couldfail.engine.suite_run import SuiteRun
from couldfail.sandbox import seatbelt
from couldfail.sandbox.access import granted, places_without_overlay
from couldfail.sandbox.caches import build_caches
from couldfail.sandbox.methods import methods
from couldfail.sandbox.refusals import Refusal, named_by, told_in
from couldfail.sandbox.supervisor.rules import IPV4, IPV6, mode_of, refused_address
from couldfail.syntax.mutants import mutants
from couldfail.syntax.side_effects import without_side_effects

PLACES = places_without_overlay(
    ["/tmp", "/var/tmp"], ["/tmp/x/app", "/home/me"], ["/tmp/x/state/slot", "/home/me/.npm"]
)


@pytest.mark.parametrize(
    ("path", "mode"),
    [
        ("/tmp/new", "shared"),
        ("/tmp/x/app/file", "read-only"),
        ("/tmp/x/beside-the-checkout", "read-only"),
        ("/tmp/xy", "shared"),
        ("/tmp/x/state/slot/copy", "writable"),
        ("/home/me/.npm/log", "writable"),
        ("/home/me/.npmrc", "read-only"),
        ("/srv", "read-only"),
    ],
)
def test_the_innermost_place_decides(path, mode):
    assert mode_of(path, PLACES) == mode


def test_a_shared_folder_that_holds_the_checkout_is_opened_only_with_a_guard():
    assert granted(PLACES, guarded=False) == ["/var/tmp", "/tmp/x/state/slot", "/home/me/.npm"]
    assert "/tmp" in granted(PLACES, guarded=True)


def address(host, port=443):
    if ":" in host:
        return struct.pack("H", IPV6) + port.to_bytes(2) + bytes(4) + socket.inet_pton(socket.AF_INET6, host) + bytes(4)
    return struct.pack("H", IPV4) + port.to_bytes(2) + socket.inet_aton(host) + bytes(8)


def test_only_loopback_and_named_hosts_are_reached():
    for host in ("127.0.0.1", "127.0.0.53", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1"):
        assert refused_address(address(host), []) is None
    assert refused_address(b"\x01\x00/run/postgresql/.s.PGSQL.5432", []) is None
    assert (
        refused_address(address("192.0.2.7"), []) == refused_address(address("::ffff:192.0.2.7"), []) == "192.0.2.7:443"
    )
    assert refused_address(address("2001:db8::1"), [])
    assert refused_address(address("192.0.2.9", 53), [])
    named = [socket.inet_aton("192.0.2.7")]
    assert [refused_address(address(*to), named) for to in [("192.0.2.7",), ("192.0.2.9", 53), ("192.0.2.9",)]] == [
        None,
        None,
        "192.0.2.9:443",
    ]


def test_seatbelt_puts_inner_places_last_and_keeps_paths_out_of_the_profile():
    words = seatbelt.prefix([('/a/"b', "writable"), ("/a", "read-only")], network=False, ports=[5432])
    assert words[1:5] == ["-D", "P0=/a", "-D", 'P1=/a/"b']
    rules = words[-1].split("\n")
    assert rules.index('(deny file-write* (subpath (param "P0")))') < rules.index(
        '(allow file-write* (subpath (param "P1")))'
    )
    assert rules[-3:] == [
        f'({verb} network-outbound (remote ip "{to}"))'
        for verb, to in [("deny", "*:*"), ("allow", "localhost:*"), ("allow", "*:5432")]
    ]
    assert "network" not in seatbelt.prefix([], network=True, ports=[])[-1]


@pytest.mark.parametrize(
    "line",
    [
        "OSError: [Errno 30] Read-only file system: '/srv/my data'",
        "Error: EACCES: permission denied, open '/srv/my data'",
        "mkdir: cannot create directory ‘/srv/my data’: Operation not permitted",  # noqa: RUF001
    ],
)
def test_a_message_tells_of_a_refusal_only_where_the_sandbox_is_closed(line):
    assert list(told_in(line, lambda path: True, network_closed=False)) == [Refusal("write", "/srv/my data")]
    assert not list(told_in(line, lambda path: False, network_closed=False))
    assert named_by(line, [Refusal("network"), Refusal("write", "/srv/other")]) is None


WRITE = Refusal("write", "/srv/a.log")


def run_of(*failures, refusals=(WRITE,)):
    cases = [Case(name=name, status=Status.FAILED, message=message) for name, message in failures]
    results = Results(format="", cases=(*cases, Case(name="green", status=Status.PASSED)))
    return SuiteRun(
        results=results,
        exit_code=1,
        seconds=0,
        whole=True,
        log="",
        log_sha256="",
        tail="",
        confinement="",
        refusals=refusals,
    )


def test_each_failure_is_cleared_of_a_refusal_or_blamed_on_it():
    run = run_of(
        ("names it", "PermissionError: Permission denied: 'a.log'"),
        ("swallows it", "assert False"),
        ("own", "assert 0"),
    )

    def alone(cases):
        return run_of(refusals=(WRITE,) if any(case.name == "swallows it" for case in cases) else ())

    assert refused_tests(run, set(), alone, lambda _: None) == {"names it": WRITE, "swallows it": WRITE}
    harmless = set()
    assert refused_tests(run, harmless, alone, lambda _: harmless.add(WRITE.likeness)) == {"names it": WRITE}


def test_only_the_caches_of_the_projects_own_tools_are_opened(tmp_path):
    (tmp_path / ".npm").mkdir()
    env = {"HOME": str(tmp_path)}
    assert build_caches(["web/package.json", "go.mod", "go.sum"], env, tmp_path / "own") == [
        tmp_path / "go/pkg",
        tmp_path / ".npm",
    ]
    assert env["GOCACHE"] == str(tmp_path / "own/go-build")
    assert build_caches(["calc.py"], {"HOME": str(tmp_path)}, tmp_path / "own") == []


def test_an_unknown_method_is_refused(monkeypatch):
    monkeypatch.setenv("COULDFAIL_SANDBOX", "docker")
    with pytest.raises(UsageError, match=r"must be one of .*none, not 'docker'"):
        methods()


PURE = {
    "py": "def fee(n):\n    return 2 if n > 50 else 5\n",
    "js": "function fee(n) {\n  return n > 50 ? 2 : 5\n}\n",
    "go": "package p\nfunc fee(n int) bool {\n\treturn n > 50\n}\n",
    "rs": "fn fee(n: u8) -> bool {\n    n > 50\n}\n",
}


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("py", "def purge(dry):\n    if not dry:\n        shutil.rmtree(HOME)\n"),
        ("py", "from os import remove as gone\ndef purge(dry):\n    if not dry:\n        gone(HOME)\n"),
        ("py", "def purge(dry):\n    if not dry:\n        elsewhere()\n"),
        ("py", "def is_old(n):\n    return n > 30\n"),
        ("py", "def log(on):\n    if not on:\n        open(HOME, 'w')\n"),
        ("js", "function tell(dry) {\n  if (!dry) fetch(URL)\n}\n"),
        ("go", 'func purge(dry bool) {\n\tif !dry {\n\t\texec.Command("rm").Run()\n\t}\n}\n'),
        ("rs", "fn purge(dry: bool) {\n    if !dry {\n        std::fs::remove_dir_all(HOME);\n    }\n}\n"),
    ],
)
def test_with_no_sandbox_only_code_that_cannot_act_is_mutated(kind, code):
    path, text = f"a.{kind}", PURE[kind] + code
    made = mutants(FileChange(path=path, old_path=None, role=Role.SOURCE, new=text, added=frozenset(range(1, 20))))
    other = "def elsewhere():\n    if is_old(3):\n        Path(HOME).unlink()\n"
    assert len({mutant.function for mutant in made}) == 2
    assert {mutant.function for mutant in without_side_effects(made, {path: text, "b.py": other})} == {"fee"}
