// Installs when the lock file is newer than what is installed, and builds. Needs nothing but Node and npm.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isInstalled = modified("node_modules/.package-lock.json") >= modified("package-lock.json");

// `npm ci` builds too, through the `prepare` script.
execSync(isInstalled ? "npm run -s build" : "npm ci --include=dev", { stdio: ["ignore", "ignore", "inherit"] });
