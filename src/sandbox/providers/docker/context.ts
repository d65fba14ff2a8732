import dockerignore from "@balena/dockerignore";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join, relative, sep } from "node:path";
import { codeOf, Fault, messageOf } from "../../../core/errors.ts";
import { sha256 } from "../../../core/hash.ts";
import { type Selection, walkHost } from "../../host-files.ts";
import type { Environment, FileEntry } from "../../provider.ts";

export type Dockerfile = NonNullable<Environment["dockerfile"]>;

const HEREDOC = /^[ \t]*(?:ONBUILD\s+)?(?:RUN|COPY|ADD)\s(?:.*\s)?\d*<<-?[ \t]*["']?([^\s"'<]+)/gim;

/** The classic builder skips a heredoc's body, and reports success. */
export function hasHeredoc({ path }: Dockerfile): boolean {
  const text = fs.existsSync(path) ? fs.readFileSync(path, "utf8").replace(/\\[ \t]*\r?\n/g, "") : "";
  const lines = new Set(text.split("\n").map((line) => line.trim()));
  return [...text.matchAll(HEREDOC)].some(([, delimiter = ""]) => lines.has(delimiter));
}

/** In a context that is the project's root, each run would change the image, and the agent could read the results. */
export const RESULTS_FOLDER = ".niceeval";

/** The name under which a Dockerfile is sent when it lies outside its context. */
const OUTSIDE_NAME = ".niceeval.Dockerfile";

export function dockerfileName({ path, context }: Dockerfile): string {
  const name = relative(context, path).replaceAll(sep, "/");
  return name.startsWith("../") ? OUTSIDE_NAME : name;
}

/** What a build can see: the context without what `.dockerignore` leaves out, and the Dockerfile. */
export function* contextEntries(dockerfile: Dockerfile): Generator<FileEntry> {
  const name = dockerfileName(dockerfile);
  try {
    const ignoreFile = [`${dockerfile.path}.dockerignore`, join(dockerfile.context, ".dockerignore")].find((path) =>
      fs.existsSync(path),
    );
    const rules = ignoreFile ? fs.readFileSync(ignoreFile, "utf8") : "";
    const ignorer = dockerignore.default({ ignorecase: false }).add(rules);
    const ignored: Selection = /^\s*!/m.test(rules) ? "look-inside" : "skip";
    yield { path: name, kind: "file", mode: 0o644, bytes: fs.readFileSync(dockerfile.path) };
    yield* walkHost(dockerfile.context, (path) =>
      path === name || path === RESULTS_FOLDER ? "skip" : ignorer.ignores(path) ? ignored : "take",
    );
  } catch (error) {
    if (!codeOf(error)) throw error;
    throw new Fault(`cannot read the build context: ${messageOf(error)}`, {
      code: "image-build-failed",
    });
  }
}

export function contextHash(dockerfile: Dockerfile): string {
  // An image with a heredoc that an earlier release built is wrong, and must not be found again.
  return hashEntries(contextEntries(dockerfile), hasHeredoc(dockerfile) ? "BuildKit" : "");
}

/** Of modes only the executable bit counts, so that a checkout under another umask has the same hash. */
export function hashEntries(entries: Iterable<FileEntry>, salt = ""): string {
  const hash = createHash("sha256").update(salt);
  for (const { path, kind, mode, bytes } of entries) {
    hash.update(JSON.stringify([path, kind, mode & 0o100, sha256(bytes)]));
  }
  return hash.digest("hex").slice(0, 32);
}
