export { initialize, load, resolve } from "../../project/module-hooks.ts";
