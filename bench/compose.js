// Attempts with a side service, beside what Compose needs by itself for the same file.
import { spawnSync } from "node:child_process";
import { alternate, heading, measure, niceeval, row, times } from "./support/measure.js";
import { shellProject } from "./support/projects.js";

const image = process.env.BENCH_REDIS_IMAGE ?? "niceeval-test:redis";
const ATTEMPTS = 5;

const project = shellProject({
  sandbox: 'dockerSandbox({ compose: "compose.yaml" })',
  test: `await t.send("redis-cli -h db set k 1");
    t.check(await t.sandbox.service("db").runShell("redis-cli get k | grep 1"), commandSucceeded());`,
  files: {
    "compose.yaml": `services:
  main:
    image: ${image}
    command: sleep 600
    working_dir: /work
    depends_on: { db: { condition: service_healthy } }
  db:
    image: ${image}
    command: redis-server --protected-mode no
    healthcheck: { test: redis-cli ping, interval: 1s }
`,
  },
});

/** With no wait for the services to stop, which would add ten seconds. */
async function bareCompose() {
  let seconds = 0;
  for (let done = 0; done < ATTEMPTS; done++) {
    for (const command of ["up --detach --wait", "down --volumes --timeout 0"])
      seconds += (
        await measure("docker", ["compose", "-p", `bench-${process.pid}`, ...command.split(" ")], { cwd: project })
      ).seconds;
  }
  return { seconds };
}

if (spawnSync("docker", ["image", "inspect", image]).status === 0) {
  heading("Side services");
  const run = (runs) => () => niceeval(project, `run --force --max-concurrency 1 --runs ${runs}`);
  const { bare, several, one } = await alternate({ bare: bareCompose, several: run(ATTEMPTS), one: run(1) });
  const [bareOnce, each] = [bare, several].map(({ seconds }) => ({ seconds: seconds / ATTEMPTS }));
  row("Bare `compose up --wait` and `down`", bareOnce);
  row(`An attempt with Redis beside it, as one of ${ATTEMPTS} in turn`, each, `${times(each, bareOnce)} Compose`);
  row("A whole run of one such attempt", one, `${times(one, bareOnce)} Compose`);
} else
  console.log(`\nSkipped side services: no engine with ${image}. Run \`.ci/with-services npm run bench -- compose\`.`);
