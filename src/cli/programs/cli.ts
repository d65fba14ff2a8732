import { codeOf, messageOf, shortageBehind } from "../../core/errors.ts";
import { ExitCode } from "../../core/exit-codes.ts";
import { printable } from "../../core/text.ts";
import { startEarly } from "../supervisor/worker-process.ts";

// Node's own code for this would be 1, which says that an eval failed.
process.on("uncaughtException", (error) => {
  if (codeOf(error) === "EPIPE") return;
  process.stderr.write(printable(`error: ${shortageBehind(error) ?? messageOf(error)}\n`));
  process.exit(ExitCode.noAnswer);
});

const argv = process.argv.slice(2);
if (["run", "exp", "replay", "check", "list", "doctor"].includes(argv[0] ?? "")) startEarly();
await (await import("../main.ts")).main(argv);
