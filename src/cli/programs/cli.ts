import { startEarly } from "../supervisor/worker-process.ts";

const argv = process.argv.slice(2);
if (["run", "exp", "replay", "check", "list", "doctor"].includes(argv[0] ?? "")) startEarly();
await (await import("../main.ts")).main(argv);
