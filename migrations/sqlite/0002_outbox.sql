-- The findings that each receiver was told are open.
CREATE TABLE announced (
    estate   TEXT NOT NULL REFERENCES estates (name),
    receiver TEXT NOT NULL,
    id       TEXT NOT NULL,
    PRIMARY KEY (estate, receiver, id)
);

-- Messages that their receiver has not yet accepted. A receiver is kept by name: its URL is a secret.
CREATE TABLE outbox (
    number       INTEGER PRIMARY KEY AUTOINCREMENT,
    estate       TEXT    NOT NULL REFERENCES estates (name),
    receiver     TEXT    NOT NULL,
    message      TEXT    NOT NULL,
    attempts     INTEGER NOT NULL DEFAULT 0,
    due_at       INTEGER NOT NULL DEFAULT 0,
    -- Until then, one process is sending it.
    leased_until INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX outbox_in_order ON outbox (estate, receiver, number);
