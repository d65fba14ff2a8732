export { initialize, resolve } from "../../project/module-hooks.ts";
