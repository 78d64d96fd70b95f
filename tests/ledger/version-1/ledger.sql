PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE entries (
        project TEXT NOT NULL,
        seq INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        task TEXT,
        cache_key TEXT,
        body TEXT NOT NULL,
        previous TEXT NOT NULL,
        signer TEXT NOT NULL,
        hash TEXT NOT NULL,
        signature TEXT NOT NULL
    );
INSERT INTO "entries" VALUES('shop',1,'2026-12-25T05:34:07Z','verdict',NULL,'first','{"summary":"tests: 1 passed, 1 failed","verdict":"contradicted","tree":"1111111111111111111111111111111111111111","commit":"cccccccccccccccccccccccccccccccccccccccc","receipt_sha256":"b1a00e2fd18b48183201d0c309c1486c4d78bd24c35c9fc5f4eea6b7ce7d548b"}','','49XunCZTHuokAcIYqmhqSq7QafTekwD1EdHooZX+Chc=','c821416e352d216eedc96bf59b2ee5bfb84eff80d0dfd8e07f60743b27344fa7','eI192LtDXwpLG1SmqkxtcxM4g4MM0zXI6Bl5aVPlGZ5qt4KH/eoQYV3a56J69Gx99fS/J8UObJjFJmS11NGfCQ==');
INSERT INTO "entries" VALUES('shop',2,'2026-12-25T05:34:07Z','verdict','T-1','second','{"summary":"tests: 2 passed","verdict":"supported","tree":"2222222222222222222222222222222222222222","commit":"cccccccccccccccccccccccccccccccccccccccc","receipt_sha256":"6141b4ccd8db8d0e2a56c481b683feb7f69c917e94274ff19f1ea4641a164443"}','c821416e352d216eedc96bf59b2ee5bfb84eff80d0dfd8e07f60743b27344fa7','49XunCZTHuokAcIYqmhqSq7QafTekwD1EdHooZX+Chc=','18a4f9742ca0f5e5d52f1d7cbc1a16c2f38358fe602169aba920f8829a35e8e9','j1wZLZ6TE+2K47q6qdI+TzqsKhy0ZFnrO+JLU8nRH/WQjnv+YW8ZtGZt/g0fE+U4Y4C02LOHXsTvA9PlekGMCA==');
CREATE INDEX entries_by_kind ON entries (kind, seq);
CREATE INDEX entries_by_task ON entries (task, seq) WHERE task IS NOT NULL;
CREATE INDEX entries_by_cache_key ON entries (cache_key, seq) WHERE cache_key IS NOT NULL;
CREATE TRIGGER no_update BEFORE UPDATE ON entries BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON entries BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER no_replace BEFORE INSERT ON entries WHEN NEW.seq <= (SELECT max(seq) FROM entries)
        BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
COMMIT;
