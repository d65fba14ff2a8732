export { run } from "../cli/run-from-code.ts";
export type { RunOptions } from "../cli/run-from-code.ts";
export type { JsonReport as RunReport } from "../reporters/files.ts";
