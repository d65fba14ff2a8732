import { Fault } from "../core/errors.ts";
import { compareText } from "../core/json.ts";
import { contains } from "../core/search.ts";
import { stripComments } from "../core/text.ts";
import { outputTest } from "./ledger/scope.ts";
import type { Instance } from "./provider.ts";
import type { ReadSourceFilesOptions, SourceFile, SourceFiles } from "./sandbox.ts";
import { MIB, runScript, succeeded } from "./script.ts";
import { quote } from "./shell.ts";
import { unpackTar } from "./tar.ts";

const MAX_MIB = 256;
const NOT_SOURCE = `\\( ${named([".git", ".next", "node_modules"])} -o ${outputTest(["dist", "build", "coverage"])} \\)`;

export async function readSourceFiles(instance: Instance, options: ReadSourceFilesOptions = {}): Promise<SourceFiles> {
  const { extensions = ["ts", "tsx", "js", "jsx"], ignoreDirs, ignoreFiles = ["EVAL.ts", "PROMPT.md"] } = options;
  const wanted = named(extensions.map((extension) => `*.${extension.replace(/^\./, "")}`));
  const text = `cd "$1" && find . -type d ${ignoreDirs ? named(ignoreDirs) : NOT_SOURCE} -prune -o -type f ${wanted} ! ${named(ignoreFiles)} -exec tar -cf - {} +`;
  const error = (): Fault =>
    new Fault(`the source files hold more than ${MAX_MIB} MiB. Leave some out with \`ignoreDirs\`.`, {
      code: "file-too-large",
      kind: "as-text",
    });
  const limit = { bytes: MAX_MIB * MIB, error };
  const outcome = await runScript(instance, { text, args: [instance.workdir], privileged: true, limit });
  const entries = unpackTar(succeeded(outcome, "read the source files"));
  const files = entries.map(({ path, bytes }) => ({ path, content: Buffer.from(bytes).toString() }));
  return withQueries(files.sort((a, b) => compareText(a.path, b.path)));
}

/** A test for `find`. No file has the empty name, so an empty list matches nothing. */
function named(patterns: string[]): string {
  return `\\( ${["", ...patterns].map((pattern) => `-name ${quote(pattern)}`).join(" -o ")} \\)`;
}

function withQueries(files: SourceFile[]): SourceFiles {
  const fileMatchingAll = (patterns: RegExp[]): SourceFile | undefined =>
    files.find(({ content }) => patterns.every((pattern) => contains(content, pattern)));
  const text = (): string => files.map(({ path, content }) => `// ${path}\n${content}`).join("\n");
  return Object.assign(files, {
    text,
    code: () => stripComments(text()),
    fileMatching: (pattern: RegExp) => fileMatchingAll([pattern]),
    fileMatchingAll,
    hasPath: (pattern: RegExp) => files.some(({ path }) => contains(path, pattern)),
  });
}
