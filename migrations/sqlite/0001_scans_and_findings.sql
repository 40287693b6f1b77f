-- Times are Unix milliseconds, so that the same queries serve Postgres.

CREATE TABLE estates (
    name TEXT PRIMARY KEY
);

CREATE TABLE scans (
    number       INTEGER PRIMARY KEY AUTOINCREMENT,
    estate       TEXT    NOT NULL REFERENCES estates (name),
    id           TEXT    NOT NULL,
    started_at   INTEGER NOT NULL,
    finished_at  INTEGER NOT NULL,
    complete     INTEGER NOT NULL,
    gaps         INTEGER NOT NULL,
    arm_requests INTEGER NOT NULL,
    -- How many findings were open after it.
    critical     INTEGER NOT NULL,
    warning      INTEGER NOT NULL,
    info         INTEGER NOT NULL,
    -- The report without its findings: what this scan could see.
    report       TEXT    NOT NULL
);
CREATE INDEX scans_by_estate ON scans (estate, number);

-- One row for each period in which a finding was open.
CREATE TABLE findings (
    period         INTEGER PRIMARY KEY AUTOINCREMENT,
    estate         TEXT    NOT NULL REFERENCES estates (name),
    id             TEXT    NOT NULL,
    kind           TEXT    NOT NULL,
    severity       TEXT    NOT NULL,
    settling       INTEGER NOT NULL,
    terraform_type TEXT,
    state          TEXT,
    first_seen     INTEGER NOT NULL,
    last_seen      INTEGER NOT NULL,
    closed_at      INTEGER,
    closed_as      TEXT CHECK (closed_as IN ('resolved', 'ignored')),
    -- When its acknowledgement lapses, or 0.
    quiet_until    INTEGER NOT NULL,
    -- The worst has the lowest.
    urgency        INTEGER NOT NULL,
    -- Resource ID, ID, address and summary in lower case, to search and sort by.
    words          TEXT    NOT NULL,
    -- A plan's account of it, kept while `body` holds a scan's.
    planned        TEXT,
    -- The finding as it was last seen.
    body           TEXT    NOT NULL,
    CHECK ((closed_at IS NULL) = (closed_as IS NULL))
);
-- Every index is partial, so that reading what is open never touches the history.
CREATE UNIQUE INDEX open_findings ON findings (estate, id) WHERE closed_at IS NULL;
CREATE INDEX closed_findings ON findings (estate, id) WHERE closed_at IS NOT NULL;
CREATE INDEX findings_by_closing ON findings (estate, closed_at) WHERE closed_at IS NOT NULL;

-- What each state held the last time that it held anything.
CREATE TABLE holdings (
    estate    TEXT NOT NULL REFERENCES estates (name),
    state     TEXT NOT NULL,
    digest    TEXT NOT NULL,
    resources TEXT NOT NULL,
    PRIMARY KEY (estate, state)
);
