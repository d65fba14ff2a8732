// Does what a page of the docs says, as a reader would.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { blocksOf } from "../../scripts/examples.js";
import { model } from "../support/agents.ts";
import { cli, project, repository, scratch } from "../support/project.ts";

/** The one that the docs print. It stands for the first locator of the latest output that had any. */
const LOCATOR = "@1l7tbq95";

const PACKAGES = ["ai", "@ai-sdk", "@opentelemetry", "@types", "zod", "vitest", "e2b", "braintrust"];

/** Puts niceeval and the packages that examples import into a folder. */
export function install(dir) {
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(repository, join(dir, "node_modules/niceeval"));
  for (const name of PACKAGES) symlinkSync(join(repository, "node_modules", name), join(dir, "node_modules", name));
}

/** As a judge it approves of all but a complaint with no apology, and as a user it is content after one message. */
function scriptedModel({ body }) {
  const tool = body.tools?.[0].function;
  const { properties } = tool?.parameters ?? body.response_format?.json_schema?.schema ?? {};
  if (!properties) return { text: "Hello, Ada." };
  const asked = JSON.stringify(body.messages);
  const input = properties.scores
    ? {
        scores: properties.scores.items.properties.criterion.enum.map((criterion) => ({
          criterion,
          reasons: "",
          score: 1,
        })),
      }
    : properties.choice
      ? { reasons: "", choice: asked.includes("apologises") ? "N" : "Y" }
      : { reasons: "", goalMet: asked.includes("has shipped"), message: "Refund order 7." };
  return tool ? { calls: [{ name: tool.name, input }] } : { text: JSON.stringify(input) };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  server.close();
  return port;
}

/**
 * A project in which a model service is scripted, and the docs' ports are free ones. `swaps` replace text of the page's files
 * and commands.
 */
export async function reader({ files = {}, swaps = {}, env = {} } = {}) {
  const own = project();
  install(own.dir);
  const [service, port] = [await model(scriptedModel), await freePort()];
  const swapped = (text) =>
    Object.entries(swaps).reduce((now, [from, to]) => now.replaceAll(from, to), text.replace(/\b(3000|4310)\b/g, port));
  const write = (path, text) => own.write({ [path]: swapped(text) });
  for (const [path, text] of Object.entries({ "package.json": '{ "type": "module" }', ...files })) write(path, text);
  const variables = {
    PATH: [dirname(process.execPath), process.env.PATH].join(":"),
    HOME: scratch(),
    OPENAI_API_KEY: "made-up-key",
    OPENAI_BASE_URL: `${service.url}/v1`,
    ...env,
  };
  const seen = { output: "", locator: LOCATOR };

  /** It must exit with 0, or as its comment says. A run prints as on a terminal. */
  async function type(line) {
    const command = swapped(line)
      .replace(/^npx niceeval (run|replay)\b/, "$& --output human")
      .replace(/^npx niceeval/, `node ${cli}`)
      .replaceAll(LOCATOR, seen.locator);
    const [code, output] = await new Promise((resolve) =>
      execFile("bash", ["-c", command], { cwd: own.dir, env: variables }, (error, stdout, stderr) =>
        resolve([error?.code ?? 0, stdout + stderr]),
      ),
    );
    expect(code, `${line}\n${output}`).toBe(Number(/# exits (\d)/.exec(line)?.[1] ?? 0));
    Object.assign(seen, { output, locator: /@[\da-z]{8}\b/.exec(output)?.[0] ?? seen.locator });
  }

  /** Saves each file, types each command, and looks for each `text` block in the output of the command before it. */
  async function follow(page) {
    for (const { language, code, path } of blocksOf(repository, page)) {
      const lines = code.trimEnd().split("\n");
      if (path) write(path, code.replaceAll(LOCATOR, seen.locator));
      else if (language === "text") expect(steady(seen.output)).toMatch(patternOf(steady(code)));
      // A debugger has a test of its own.
      else if (language === "sh") for (const line of lines) await type(line.replace("--inspect-brk", "--inspect=0"));
    }
  }
  return { ...own, type, follow };
}

/** Without what differs from run to run: locators, commits' hashes and times. */
const steady = (text) => text.replace(/@[\da-z]{8}\b|\b[\da-f]{8}\b|\b[\d.]+m?s\b/g, "_");

/** An ellipsis stands for any text. */
function patternOf(shown) {
  const parts = shown.trimEnd().split(/\n?…\n?/);
  return new RegExp(parts.map((part) => part.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("[^]*"));
}
