"""A scripted method for `rca bench`. It blames the service whose spans slowed the most.

Its one argument is the case's folder. No LLM is involved.
"""

import json
import subprocess
import sys

QUERY = """
SELECT service_name, round((a.mean - n.mean) / 1e6) AS added_ms
FROM (SELECT service_name, avg(duration) AS mean FROM abnormal_traces GROUP BY 1) a
JOIN (SELECT service_name, avg(duration) AS mean FROM normal_traces GROUP BY 1) n
USING (service_name) ORDER BY 2 DESC, 1 LIMIT 3
"""

printed = subprocess.check_output(["tracewhy", "sql", sys.argv[1], "--json", "-c", QUERY])
rows = json.loads(printed)["rows"]
slowest = rows[0]["service_name"]
evidence = [{"claim": "Its spans slowed the most", "sql": QUERY}]
answer = {
    "root_causes": [{"service": slowest, "fault_kind": "cpu_stress", "evidence": evidence}],
    "propagation": [{"from": slowest, "to": "frontend", "evidence": evidence}],
}
function = {"name": "query_parquet_files", "arguments": json.dumps({"query": QUERY})}
messages = [
    {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
    {"role": "tool", "tool_call_id": "1", "content": json.dumps(rows)},
]
print(json.dumps({"answer": answer, "messages": messages}))
