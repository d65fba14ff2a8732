import { existsSync } from "node:fs";

/** The path of a program that `.ci/cloud.sh` installs. If it is absent, its tests are skipped, but in CI they fail. */
function installed(name) {
  const path = `${process.env.NICEEVAL_CI_CACHE ?? "/var/cache/niceeval-ci"}/${name}/bin/${name}`;
  if (existsSync(path)) return path;
  if (process.env.NICEEVAL_TEST_SERVICES === "required" && process.env.NICEEVAL_TEST_CLOUD !== "off")
    throw new Error(`${name} is required, but missing`);
  return undefined;
}

export const actionlint = installed("actionlint");

export const pytest = installed("pytest");
