import { codeOf, messageOf, shortageBehind } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { printable } from "../../core/text.ts";
import { enterProject } from "../project-root.ts";
import { CALLER_VARIABLE } from "../protocol.ts";
import { startEarly } from "../supervisor/worker-process.ts";

// Node's own code for this would be 1, which says that an eval failed.
process.on("uncaughtException", (error) => {
  if (codeOf(error) === "EPIPE") return;
  process.stderr.write(printable(`error: ${shortageBehind(error) ?? messageOf(error)}\n`));
  process.exit(ExitCode.noAnswer);
});

// `run()` from niceeval/run must leave nothing behind, however its caller ends.
if (process.env[CALLER_VARIABLE] === String(process.ppid)) {
  process.on("disconnect", () => process.kill(process.pid, "SIGINT"));
  process.channel?.unref();
}

const argv = process.argv.slice(2);
const config = enterProject(argv);
if (["run", "exp", "replay", "check", "list", "doctor"].includes(argv[0] ?? "")) startEarly();
await (await import("../main.ts")).main(argv, config);
