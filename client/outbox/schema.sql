-- The outbox of delayq, version 1. Run it in one transaction, as the user of the relay.
-- Its names start with outbox_, since this schema comes first on the path of a user named delayq.

DO $$ BEGIN
    IF to_regnamespace('delayq') IS NULL THEN CREATE SCHEMA delayq; END IF;
END $$;

CREATE FUNCTION delayq.outbox_version() RETURNS integer LANGUAGE sql STABLE AS 'SELECT 1';

-- Replace this if the daemon has another max-payload.
CREATE FUNCTION delayq.outbox_max_payload() RETURNS integer LANGUAGE sql STABLE AS 'SELECT 1048576';

CREATE SEQUENCE delayq.outbox_sequence;

-- No table is truncated by vacuum, which would lock out the application.

-- Changes as the application makes them. Those of a transaction share `first`, its first position.
CREATE TABLE delayq.outbox_change (
    first bigint, position bigint, made_at timestamptz NOT NULL,
    due timestamptz, verb text NOT NULL, queue text NOT NULL, id text, payload bytea, options jsonb,
    PRIMARY KEY (first, position)
) WITH (vacuum_truncate = false, toast.vacuum_truncate = false);

-- Their transactions, in the order of the commits. Changes up to `after` have been numbered.
CREATE TABLE delayq.outbox_commit (
    turn bigint PRIMARY KEY, first bigint NOT NULL, after bigint NOT NULL DEFAULT 0
) WITH (vacuum_truncate = false);

-- Changes that have their serial numbers, and so may have been sent.
CREATE TABLE delayq.outbox_numbered (
    number bigint PRIMARY KEY, made_at timestamptz NOT NULL,
    due timestamptz, verb text NOT NULL, queue text NOT NULL, id text, payload bytea, options jsonb
) WITH (vacuum_truncate = false, toast.vacuum_truncate = false);

-- Changes that the daemon will never take. They stay until you delete them.
CREATE TABLE delayq.outbox_refused (
    LIKE delayq.outbox_numbered, refused_at timestamptz NOT NULL, error text NOT NULL,
    PRIMARY KEY (number)
);

-- What the daemon knows this outbox by. `home` tells a copy of the database from the original.
CREATE TABLE delayq.outbox_source (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    name text, home text, last_number bigint NOT NULL DEFAULT 0
) WITH (vacuum_truncate = false);

CREATE VIEW delayq.outbox_status AS
SELECT queue, count(*) FILTER (WHERE error IS NULL) AS backlog,
    clock_timestamp() - min(made_at) FILTER (WHERE error IS NULL) AS age,
    count(error) AS refused,
    (array_agg(error ORDER BY number DESC) FILTER (WHERE error IS NOT NULL))[1] AS last_error
FROM (SELECT queue, made_at, NULL::bigint AS number, NULL AS error FROM delayq.outbox_change
    UNION ALL SELECT queue, made_at, number, NULL FROM delayq.outbox_numbered
    UNION ALL SELECT queue, made_at, number, error FROM delayq.outbox_refused) AS changes
GROUP BY queue;

-- A transaction takes its turn as it commits, with no lock, so that no commit waits for another.
CREATE FUNCTION delayq.outbox_take_turn() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO delayq.outbox_commit (turn, first) VALUES (nextval('delayq.outbox_sequence'), NEW.first);
    RETURN NULL;
END $$;

-- Once for each transaction, and not for rows that a restore or a subscription copies.
CREATE CONSTRAINT TRIGGER outbox_turn AFTER INSERT OR UPDATE OF first ON delayq.outbox_change
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
WHEN (NEW.position::text = current_setting('delayq.first_position', true))
EXECUTE FUNCTION delayq.outbox_take_turn();
ALTER TABLE delayq.outbox_change ENABLE ALWAYS TRIGGER outbox_turn;

-- This runs after the transaction's other deferred checks, which may have waited for locks.
CREATE FUNCTION delayq.outbox_check_turn() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    IF pg_trigger_depth() > 1 THEN
        -- It was not deferred, so this is SET CONSTRAINTS ALL IMMEDIATE. Try again at the commit.
        DELETE FROM delayq.outbox_commit WHERE ctid = NEW.ctid;
        SET CONSTRAINTS delayq.outbox_turn DEFERRED;
        UPDATE delayq.outbox_change SET first = first WHERE first = NEW.first AND position = NEW.first;
    ELSIF pg_sequence_last_value('delayq.outbox_sequence') > NEW.turn THEN
        UPDATE delayq.outbox_commit SET turn = nextval('delayq.outbox_sequence') WHERE ctid = NEW.ctid;
    END IF;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER outbox_turn AFTER INSERT ON delayq.outbox_commit
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION delayq.outbox_check_turn();

-- It reads the UTF-8 bytes, since in another encoding those of control characters may be letters.
CREATE FUNCTION delayq.outbox_is_name(name text, bytes_max integer) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT octet_length(convert_to(name, 'UTF8')) BETWEEN 1 AND bytes_max
        AND encode(convert_to(name, 'UTF8'), 'escape') !~ E'[\\x01-\\x20\\x7f]|\\\\302\\\\2[0-3]'
$$;

-- The options as PUT names them, with one row for each header.
CREATE FUNCTION delayq.outbox_options(options jsonb) RETURNS TABLE (name text, value text)
LANGUAGE sql IMMUTABLE AS $$
    SELECT o.key, o.value FROM jsonb_each_text(options - 'headers') AS o WHERE o.value IS NOT NULL
    UNION ALL
    SELECT 'header', h.key || ': ' || h.value
    FROM jsonb_each_text(nullif(options -> 'headers', 'null')) AS h WHERE h.value IS NOT NULL
$$;

CREATE FUNCTION delayq.outbox_check_options(options jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    known constant text[] := '{if-exists,group,url,endpoint,type,method,header,attempts,expires,every,cron,tz,jitter,until,count,missed,backoff}';
    option record;
    size integer;
    bytes integer := 0;
    headers integer := 0;
    header_bytes integer := 0;
BEGIN
    IF jsonb_typeof(options) <> 'object'
        OR options @? 'strict $.keyvalue() ? (@.value.type() == "array" || (@.key != "headers" && @.value.type() == "object"))'
        OR jsonb_typeof(options -> 'headers') NOT IN ('object', 'null')
        OR (options -> 'headers') @? 'strict $.keyvalue() ? (@.key like_regex ":" || @.value.type() like_regex "array|object")' THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'delayq: options are an object of strings and numbers, as in {"attempts": 5, "headers": {"X-Team": "shop"}}';
    END IF;
    FOR option IN SELECT * FROM delayq.outbox_options(options) LOOP
        size := octet_length(convert_to(option.value, 'UTF8'));
        bytes := bytes + size;
        IF option.name = 'header' THEN
            headers := headers + 1;
            header_bytes := header_bytes + size;
        END IF;
        IF option.name <> ALL (known) THEN
            RAISE invalid_parameter_value USING MESSAGE = format(
                'delayq: there is no option %L; there are %s and headers', option.name, array_to_string(known, ', '));
        ELSIF option.value ~ '^$|[\r\n]' THEN
            RAISE invalid_parameter_value USING MESSAGE = format(
                'delayq: the option %s needs a value, on one line', option.name);
        ELSIF option.name = 'group' AND NOT delayq.outbox_is_name(option.value, 255) THEN
            RAISE invalid_parameter_value USING MESSAGE =
                'delayq: a group is 1 to 255 bytes, with no space or control character';
        ELSIF option.name = 'url' AND size > 2048 THEN
            RAISE program_limit_exceeded USING MESSAGE = 'delayq: a URL is at most 2048 bytes';
        ELSIF headers > 32 OR header_bytes > 4096 THEN
            RAISE program_limit_exceeded USING MESSAGE = 'delayq: a job has at most 32 headers, of 4096 bytes together';
        ELSIF bytes > 8192 THEN
            RAISE program_limit_exceeded USING MESSAGE = 'delayq: options are at most 8192 bytes together';
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION delayq.outbox_add(verb text, queue text, id text, due timestamptz, payload bytea, options jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    first bigint := nullif(current_setting('delayq.first_position', true), '');
    place bigint := nextval('delayq.outbox_sequence');
BEGIN
    IF queue IS NULL OR NOT delayq.outbox_is_name(queue, 200) OR strpos(queue, '*') > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'delayq: a queue name is 1 to 200 bytes, with no space, control character or *, unlike %L', left(queue, 60));
    ELSIF NOT coalesce(delayq.outbox_is_name(id, 255), verb = 'PUT') THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'delayq: an id is 1 to 255 bytes, with no space or control character, unlike %L', left(id, 60));
    ELSIF NOT coalesce(due BETWEEN '0001-01-01Z' AND now() + interval '36524 days', verb = 'CANCEL') THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'delayq: a due time is from the year 1 to 100 years ahead, unlike %L', due);
    ELSIF verb = 'PUT' AND payload IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'delayq: the payload is NULL; give '''' for an empty one';
    ELSIF octet_length(payload) > delayq.outbox_max_payload() THEN
        RAISE program_limit_exceeded USING MESSAGE = format(
            'delayq: a payload is at most %s bytes, and this one has %s', delayq.outbox_max_payload(), octet_length(payload));
    ELSIF options IS NOT NULL THEN
        PERFORM delayq.outbox_check_options(options);
    END IF;
    IF first IS NULL THEN
        first := set_config('delayq.first_position', place::text, true);
    END IF;
    INSERT INTO delayq.outbox_change
    VALUES (first, place, clock_timestamp(), due, verb, queue, id, payload, options);
END $$;

CREATE FUNCTION delayq.put(queue text, id text, due timestamptz, payload bytea, options jsonb DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN PERFORM delayq.outbox_add('PUT', queue, id, due, payload, options); END $$;

CREATE FUNCTION delayq.put(queue text, id text, due timestamptz, payload text, options jsonb DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN PERFORM delayq.outbox_add('PUT', queue, id, due, convert_to(payload, 'UTF8'), options); END $$;

CREATE FUNCTION delayq.put(queue text, id text, due timestamptz, payload jsonb, options jsonb DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN PERFORM delayq.outbox_add('PUT', queue, id, due, convert_to(payload::text, 'UTF8'), options); END $$;

CREATE FUNCTION delayq.put(queue text, id text, due timestamptz, payload json, options jsonb DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN PERFORM delayq.outbox_add('PUT', queue, id, due, convert_to(payload::text, 'UTF8'), options); END $$;

CREATE FUNCTION delayq.cancel(queue text, id text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN PERFORM delayq.outbox_add('CANCEL', queue, id, NULL, NULL, NULL); END $$;

CREATE FUNCTION delayq.move(queue text, id text, due timestamptz)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN PERFORM delayq.outbox_add('MOVE', queue, id, due, NULL, NULL); END $$;

-- For the relay: number the next committed changes. Returns the last number so far.
CREATE FUNCTION delayq.outbox_number(rows_max integer, bytes_max integer) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    source delayq.outbox_source;
    here text;
    last record;
BEGIN
    PERFORM FROM delayq.outbox_commit ORDER BY turn LIMIT 1;
    IF NOT FOUND THEN
        RETURN coalesce((SELECT last_number FROM delayq.outbox_source), 0);
    END IF;
    INSERT INTO delayq.outbox_source DEFAULT VALUES ON CONFLICT DO NOTHING;
    SELECT * INTO source FROM delayq.outbox_source FOR UPDATE;

    -- Two databases under one name would have each other's changes skipped as repeats.
    SELECT system_identifier || '/' || d.oid INTO here
    FROM pg_control_system(), pg_database AS d WHERE datname = current_database();
    IF source.name IS NULL OR (source.home <> here AND NOT EXISTS (SELECT FROM delayq.outbox_numbered)) THEN
        source.name := left(md5(gen_random_uuid()::text), 16);
        source.home := here;
    END IF;
    -- Numbers keep up with the clock, so that none is used again after a backup is restored.
    source.last_number := greatest(source.last_number, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint);

    WITH candidate AS (
        SELECT t.turn, c.* FROM delayq.outbox_commit AS t, LATERAL (
            SELECT ctid AS place, first, position, coalesce(octet_length(payload), 0) AS bytes
            FROM delayq.outbox_change WHERE first = t.first AND position > t.after
            ORDER BY position LIMIT rows_max) AS c
        ORDER BY t.turn, c.position LIMIT rows_max
    ), chosen AS (
        SELECT * FROM (
            SELECT *, source.last_number + row_number() OVER w AS number, sum(bytes) OVER w - bytes AS before
            FROM candidate WINDOW w AS (ORDER BY turn, position ROWS UNBOUNDED PRECEDING)) AS counted
        WHERE before < bytes_max
    ), removed AS (
        DELETE FROM delayq.outbox_change AS c USING chosen WHERE c.ctid = chosen.place
        RETURNING number, made_at, due, verb, queue, id, payload, options
    ), added AS (
        INSERT INTO delayq.outbox_numbered SELECT * FROM removed
    ), final AS (
        SELECT * FROM chosen ORDER BY number DESC LIMIT 1
    ), finished AS (
        DELETE FROM delayq.outbox_commit WHERE turn < (SELECT turn FROM final)
    )
    SELECT * INTO last FROM final;

    -- A transaction that is numbered in part goes first, so that no other comes between its changes.
    UPDATE delayq.outbox_commit SET turn = 0, after = last.position WHERE turn = last.turn
        AND EXISTS (SELECT FROM delayq.outbox_change WHERE first = last.first AND position > last.position);
    IF NOT FOUND THEN
        DELETE FROM delayq.outbox_commit WHERE turn = last.turn;
    END IF;
    source.last_number := coalesce(last.number, source.last_number);
    UPDATE delayq.outbox_source SET name = source.name, home = source.home, last_number = source.last_number;
    RETURN source.last_number;
END $$;

-- Whoever may call these acts with the relay's token.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'delayq'::regnamespace
        AND (proname IN ('put', 'cancel', 'move') OR starts_with(proname, 'outbox_')) LOOP
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', routine);
    END LOOP;
END $$;
