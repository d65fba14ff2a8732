export { Artifacts, Json, JUnit } from "../reporters/public.ts";
export { Braintrust, type BraintrustConfig } from "../reporters/braintrust/reporter.ts";
