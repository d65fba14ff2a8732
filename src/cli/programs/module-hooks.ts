import { watchSupervisor } from "../worker/orphan.ts";

export { initialize, load, resolve } from "../../project/module-hooks.ts";

// This is the one other thread that every worker has.
watchSupervisor();
