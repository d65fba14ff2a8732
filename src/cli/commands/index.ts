import type { Command } from "../command.ts";
import { calibrate } from "./calibrate.ts";
import { check } from "./check.ts";
import { clean } from "./clean.ts";
import { compare } from "./compare.ts";
import { doctor } from "./doctor.ts";
import { exportResults } from "./export.ts";
import { init } from "./init.ts";
import { label } from "./label.ts";
import { list } from "./list.ts";
import { merge } from "./merge.ts";
import { replay } from "./replay.ts";
import { exp, run } from "./run.ts";
import { sandbox } from "./sandbox.ts";
import { show } from "./show.ts";
import { tasks } from "./tasks.ts";
import { view } from "./view.ts";

/** In the order of `--help`. */
export const commands: Command[] = [
  run,
  exp,
  show,
  view,
  compare,
  replay,
  check,
  tasks,
  label,
  calibrate,
  sandbox,
  merge,
  exportResults,
  init,
  list,
  doctor,
  clean,
];
