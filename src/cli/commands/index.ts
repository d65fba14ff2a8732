import type { Command } from "../command.ts";
import { clean } from "./clean.ts";
import { compare } from "./compare.ts";
import { exportResults } from "./export.ts";
import { merge } from "./merge.ts";
import { show } from "./show.ts";
import { sandbox } from "./sandbox.ts";

/** In the order of `--help`. */
export const commands: Command[] = [show, compare, merge, exportResults, clean, sandbox];
