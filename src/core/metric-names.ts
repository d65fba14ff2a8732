/** Every attempt has these. They count the agent alone. */
export const AGENT_METRICS = ["cost", "duration", "tokens"];

/** What `--metric` calls the pass rate. */
export const PASS = "pass";

export const RESERVED_METRICS = [...AGENT_METRICS, PASS];
