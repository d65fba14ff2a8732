import type Docker from "dockerode";
import { Readable } from "node:stream";
import { Fault } from "../../../core/errors.ts";
import type { Feedback } from "../../../core/feedback.ts";
import { clip } from "../../../core/text.ts";
import type { FileEntry } from "../../provider.ts";
import { packTar } from "../../tar.ts";
import { hasPlugin, runProgram, type ProgramOptions } from "./cli.ts";
import { allLogins } from "./config.ts";
import { recordsOf } from "./engine.ts";

export interface Recipe {
  /** Completes "cannot build ...". */
  what: string;
  /** The Dockerfile among the entries. */
  file: string;
  entries: FileEntry[];
  args?: Record<string, string>;
  platform?: string;
}

/** Few enough that `check` shows them all, with the step and the error. */
const OUTPUT_LINES = 8;

/** Builds with BuildKit, as `docker build` does. Without the CLI's buildx plugin, it uses the engine's classic builder. */
export async function build(docker: Docker, name: string, recipe: Recipe, feedback: Feedback): Promise<void> {
  if (!(await hasPlugin("buildx"))) return buildClassically(docker, name, recipe, feedback);
  const { what, file, entries, args = {}, platform } = recipe;
  const flags = [
    `--tag=${name}`,
    `--file=${file}`,
    ...(platform ? [`--platform=${platform}`] : []),
    ...Object.entries(args).map(([key, value]) => `--build-arg=${key}=${value}`),
  ];
  await runBuild(
    what,
    ["build", "--load", "--progress=plain", ...flags, "-"],
    { stdin: packTar(entries), env: process.env },
    feedback,
  );
}

/** Runs a command of the CLI that prints BuildKit's plain progress. */
export async function runBuild(
  what: string,
  args: string[],
  { stdin, env }: Pick<ProgramOptions, "stdin" | "env">,
  feedback: Feedback,
): Promise<void> {
  const { succeeded, stdout, stderr } = await runProgram("docker", args, {
    stdin,
    env: { ...env, DOCKER_BUILDKIT: "1" },
    onStderrLine(line) {
      const [, step] = /^#\d+ (\[[^\]]*\d+\/\d+\] .*)/.exec(line) ?? [];
      if (step) showStep(step, feedback);
    },
  });
  if (succeeded) return;
  // BuildKit's summary names the failed step after " > ", and then has that step's output up to a line of dashes.
  const lines = [...stdout.split("\n"), ...stderr].filter((line) => line.trim() !== "");
  const start = lines.findLastIndex((line) => line.startsWith(" > ["));
  if (start < 0)
    throw buildFailed(
      what,
      undefined,
      lines.filter((line) => !line.startsWith("#")),
    );
  const [step = "", ...output] = lines.slice(start, lines.indexOf("------", start));
  const error = lines.findLast((line) => /^(ERROR: |failed to )/.test(line)) ?? "";
  throw buildFailed(what, step.slice(3), [...output.map((line) => line.replace(/^\d+\.\d+ /, "")), error]);
}

async function buildClassically(docker: Docker, name: string, recipe: Recipe, feedback: Feedback): Promise<void> {
  const { what, file, entries, args, platform } = recipe;
  const buildargs = { ...(await platformArguments(docker, platform)), ...args };
  const options = { t: name, dockerfile: file, forcerm: true, buildargs, ...(platform && { platform }) };
  // The types allow only passwords, and the engine also takes tokens.
  Object.assign(options, { registryconfig: await allLogins() });
  let step: string | undefined;
  let output: string[] = [];
  for await (const { error, stream } of recordsOf(
    await docker.buildImage(Readable.from([packTar(entries)]), options),
  )) {
    if (typeof error === "string") throw buildFailed(what, step, [...output, error]);
    if (typeof stream !== "string" || !stream.trim()) continue;
    output = [...output, ...stream.trim().split("\n")].slice(-OUTPUT_LINES);
    if (!stream.startsWith("Step ")) continue;
    [step, output] = [stream.trim(), []];
    showStep(step, feedback);
  }
}

/** BuildKit sets these by itself, and the classic builder would leave them empty. */
async function platformArguments(docker: Docker, wanted: string | undefined): Promise<Record<string, string>> {
  const { Os, Arch } = await docker.version();
  const named = (prefix: string, platform: string): Record<string, string> => {
    const [os = "", arch = ""] = platform.split("/");
    return { [`${prefix}PLATFORM`]: platform, [`${prefix}OS`]: os, [`${prefix}ARCH`]: arch };
  };
  return { ...named("BUILD", `${Os}/${Arch}`), ...named("TARGET", wanted ?? `${Os}/${Arch}`) };
}

function showStep(step: string, feedback: Feedback): void {
  feedback.progress({ message: `building the image: ${clip(step, 120)}` });
}

/** A registry's pull limit is temporary and not the Dockerfile's fault, so it is a plain error, which is retried. */
function buildFailed(what: string, step: string | undefined, log: string[]): Error {
  const lines = log.slice(-OUTPUT_LINES - 1).map((line) => clip(line, 500));
  const message = [`cannot build ${what}:`, ...(step ? [clip(step, 500)] : []), ...lines].join("\n");
  const isLimited = /toomanyrequests|429 Too Many Requests/.test(log.at(-1) ?? "");
  return isLimited ? new Error(message) : new Fault(message, { code: "image-build-failed" });
}
