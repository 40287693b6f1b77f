-- `src/store/scrub.rs` follows in the same transaction, and rewrites the JSON.

-- Receipts held hashes with no key. They only save requests.
DELETE FROM latest WHERE part = 'receipts';

-- 0.1.0 kept the states' summaries in the report, which is cut down to them afterwards.
INSERT INTO latest (estate, part, body)
SELECT estate, 'states', report FROM scans
WHERE number IN (SELECT max(number) FROM scans GROUP BY estate)
    AND estate NOT IN (SELECT estate FROM latest WHERE part = 'states');

-- 0.1.0 had the summary among the words, and that may name a state.
UPDATE findings SET words = substr(words, 1, instr(words, char(10))) || id WHERE words NOT LIKE '%' || id;
