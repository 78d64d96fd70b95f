"""The PostgreSQL side of one check: its runs' relay, their databases on each server, and the logins that it learns."""

import getpass
import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from couldfail.core.errors import UnavailableError
from couldfail.databases.addresses import Address, Server
from couldfail.databases.cluster import RUN, TEMPLATE, Cluster, Login, Source, shown
from couldfail.databases.relay import Relay
from couldfail.databases.servers import note_server
from couldfail.databases.signs import DEFAULT_PORT, usual_ports
from couldfail.databases.wire import ServerError, connect
from couldfail.sandbox.supervisor.diversion import Diversion

_OTHER_SERVICES = {22, 25, 53, 80, 443, 1025, 3306, 5672, 6379, 9092, 9200, 11211, 27017}
_LISTENING = "0A"


class Postgres:
    def __init__(self, checkout: Path, folder: str, *, is_expected: bool) -> None:
        self._checkout, self._folder = checkout, folder
        self.addresses: list[Address] = []
        self._is_expected = is_expected
        """Whether the project uses a database, so that any port may be its server's."""
        self.source = Source()
        self.copied: set[str] = set()
        """The user's databases whose content a run has seen."""
        self.relay: Relay | None = None
        self._clusters: dict[Server, Cluster] = {}
        self._logins: dict[Server, Login] = {}
        self._token, self._turn = os.urandom(6).hex(), threading.RLock()

    @cached_property
    def _listening(self) -> set[int]:
        """Before the first run, so that a server which a run starts for itself is left alone."""
        tables = [Path(f"/proc/net/{name}") for name in ("tcp", "tcp6")]
        rows = (line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:])
        return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING} - _OTHER_SERVICES

    def diversion(self) -> Diversion:
        sure = usual_ports() | {DEFAULT_PORT} | {address.port for address in self.addresses}
        ports = sure | (self._listening if self._is_expected else set())
        self.relay = self.relay or Relay(self, sure)
        return self.relay.port, self.relay.token, sorted(ports)

    @property
    def was_reached(self) -> bool:
        return any(cluster.known for cluster in self._clusters.values())

    def answering(self) -> Address | None:
        return next((address for address in self.addresses if any(map(_answers, address.servers))), None)

    def own(self, server: Server, login: Login, database: str) -> str:
        with self._turn:
            if not (cluster := self._clusters.get(server)):
                cluster = self._joined(server, login, database)
            try:
                return cluster.own(database, login.user, self.source)
            except OSError as error:
                raise UnavailableError(f"{shown(server)} made no throwaway database: {error}") from error
            finally:
                self.copied.update(cluster.copied)

    def known(self, server: Server) -> Mapping[str, str]:
        return dict(cluster.known) if (cluster := self._clusters.get(server)) else {}

    def _joined(self, server: Server, login: Login, database: str) -> Cluster:
        """With the client's own login, or one from the settings: an application's role often may not create."""
        asked: list[str] = []

        def password() -> str:
            asked.append(login.password())
            return asked[0]

        cluster = Cluster(server, Login(login.user, password), self._token, database)
        # The client cannot be asked again later.
        cluster.login = Login(login.user, lambda: "".join(asked[:1]))
        if cluster.may_create:
            return self._taken(cluster)
        cluster.close()
        if other := self._rejoined(server):
            return other
        raise UnavailableError(
            f"the role {login.user} may not create databases at {shown(server)}, so runs can get no throwaway one."
            f' `ALTER ROLE "{login.user}" CREATEDB` allows it; `database = "shared"` lets them write to yours'
        )

    def _rejoined(self, server: Server) -> Cluster | None:
        learnt = [self._logins[server]] if server in self._logins else []
        cluster = first_to_create(server, [*learnt, *logins_for(server, self.addresses)], self._token)
        return cluster and self._taken(cluster)

    def _taken(self, cluster: Cluster) -> Cluster:
        """One server may be reached at several addresses."""
        if same := next((each for each in self._clusters.values() if each.identity == cluster.identity), None):
            cluster.close()
        self._clusters[cluster.server], self._logins[cluster.server] = same or cluster, cluster.login
        note_server(cluster.server, cluster.login.user, self._checkout, self._folder)
        return same or cluster

    def has_templates(self, key: str, servers: Iterable[Server]) -> bool:
        """If so, the run's databases come from them."""
        prefix = f"{TEMPLATE}{key}_"
        with self._turn:
            clusters = (self._clusters.get(server) or self._rejoined(server) for server in servers)
            if found := all(cluster and cluster.names(prefix) for cluster in clusters):
                self.source = Source(prefix)
        return found

    def keep(self, key: str | None) -> list[Server]:
        """After migrations, and gives where they made something. With no key, the templates go with this run."""
        self.source = Source(prefix := f"{TEMPLATE}{key}_" if key else f"{RUN}{self._token}_template_")
        with self._turn:
            try:
                for cluster in set(self._clusters.values()):
                    cluster.keep_as(prefix)
                return [server for server, cluster in self._clusters.items() if cluster.names(prefix)]
            except (OSError, ServerError) as error:
                raise UnavailableError(f"the migrated database could not be kept: {error}") from error

    def end_run(self) -> None:
        if self.relay:
            self.relay.close()
            self.relay = None
        clusters, self._clusters = set(self._clusters.values()), {}
        for cluster in clusters:
            # The server has gone, or refuses. What is left there goes with the next run, or with `gc`.
            with suppress(OSError, ServerError):
                cluster.sweep()
            cluster.close()
        self._token = os.urandom(6).hex()


def logins_for(server: Server, addresses: Iterable[Address]) -> list[Login]:
    port = str(server[1]) if server[1] else server[0].rpartition(".")[2]
    pairs = ((a.user or getpass.getuser(), a.password) for a in addresses if a.is_local and str(a.port) == port)
    return [Login(user, password.__str__) for user, password in dict.fromkeys(pairs)]


def first_to_create(server: Server, logins: Iterable[Login], token: str) -> Cluster | None:
    for login in logins:
        try:
            cluster = Cluster(server, login, token)
        except (OSError, ServerError):
            continue  # The run's own connection meets the same, and reports it.
        if cluster.may_create:
            return cluster
        cluster.close()
    return None


def _answers(server: Server) -> bool:
    try:
        connect(server).close()
    except OSError:
        return False
    return True
