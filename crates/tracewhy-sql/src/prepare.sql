-- From the staged_* views to the ready_* views, which add the column `abnormal`.
-- `scope` and `side` are macros: records are compared only within a scope, and `side` says
-- whether a record of some time is abnormal.

-- A trace id without its high half stands for the one full id that has the same low half.
CREATE TABLE full_ids AS
SELECT scope(candidate) AS scope, low, min(high) AS high
FROM staged_traces
WHERE high <> 0 AND low IN (
    SELECT low FROM staged_traces WHERE high = 0 UNION SELECT low FROM staged_logs WHERE high = 0
)
GROUP BY ALL
HAVING min(high) = max(high);

CREATE MACRO with_full_ids(staged) AS TABLE
SELECT r.* REPLACE (CASE WHEN r.high = 0 THEN coalesce(f.high, r.high) ELSE r.high END AS high),
    scope(r.candidate) AS scope
FROM query_table(staged) r
LEFT JOIN full_ids f ON f.scope = scope(r.candidate) AND f.low = r.low;

CREATE VIEW spans AS FROM with_full_ids('staged_traces');

-- Repeats are rare, so only they are sorted.
CREATE TABLE repeated AS
SELECT scope, high, low, span FROM spans GROUP BY ALL HAVING count(*) > 1;

CREATE VIEW distinct_spans AS
SELECT * FROM spans ANTI JOIN repeated USING (scope, high, low, span)
UNION ALL
SELECT * FROM spans SEMI JOIN repeated USING (scope, high, low, span)
QUALIFY 1 = row_number() OVER (
    PARTITION BY scope, high, low, span
    ORDER BY time_ns, duration, parent NULLS FIRST, service_name, span_name, failed, kind_order,
        "database", instance, version, status_code, attributes
);

-- A trace is never split, and its log lines go with it.
CREATE TABLE trace_starts AS
SELECT scope, high, low, min(time_ns) AS trace_ns FROM spans GROUP BY ALL;

CREATE VIEW ready_traces AS
SELECT *, side(candidate, trace_ns) AS abnormal
FROM distinct_spans JOIN trace_starts USING (scope, high, low);

CREATE VIEW ready_logs AS
SELECT *, side(candidate, coalesce(trace_ns, time_ns)) AS abnormal
FROM with_full_ids('staged_logs') LEFT JOIN trace_starts USING (scope, high, low);

CREATE VIEW ready_metrics AS
SELECT *, side(candidate, time_ns) AS abnormal FROM staged_metrics;

CREATE VIEW ready_metrics_sum AS
SELECT *, side(candidate, time_ns) AS abnormal FROM staged_metrics_sum;

CREATE VIEW ready_metrics_histogram AS
SELECT *, side(candidate, time_ns) AS abnormal FROM staged_metrics_histogram;

CREATE MACRO id_text(id) AS lpad(lower(hex(id)), 16, '0');
CREATE MACRO time_of(nanos) AS make_timestamptz(nanos // 1000);
