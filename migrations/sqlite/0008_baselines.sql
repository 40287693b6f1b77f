-- What is remembered of each managed resource, to tell when it is edited.
CREATE TABLE baselines (
    estate   TEXT NOT NULL REFERENCES estates (name),
    -- A hash of its ID.
    resource INTEGER NOT NULL,
    -- JSON, with a seal in place of each value that may not be shown.
    body     TEXT NOT NULL,
    PRIMARY KEY (estate, resource)
);
