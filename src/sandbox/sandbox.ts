import type { JsonValue } from "../core/json.ts";

export interface CommandOptions {
  /** One that is undefined is left out. */
  env?: Record<string, string | undefined>;
  /** Relative to the workdir. */
  cwd?: string;
  root?: boolean;
  stdin?: string | Uint8Array;
  /** Past this, the command's whole process tree is killed, and the result has `timedOut` and exit code 124. */
  timeoutMs?: number;
  /** Kills the command's whole process tree, and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Shows each line of stdout as the attempt's progress. */
  stream?: boolean;
  /** Gets all of the output, also past the limit of what the result holds. */
  onStdout?(chunk: string): void | Promise<void>;
  onStderr?(chunk: string): void | Promise<void>;
}

export interface CommandResult {
  stdout: string;
  stderr: string;
  exitCode: number;
  command?: string;
  timedOut?: true;
  /** The output was past the limit: only its start and end are here. */
  truncated?: true;
  /** The last line of stdout that is a whole JSON object, if one of the last 50 is. A cut does not affect it. */
  summary?: Record<string, JsonValue>;
}

export interface SourceFile {
  path: string;
  content: string;
}

export interface SourceFiles extends ReadonlyArray<SourceFile> {
  /** All files, each under a `// <path>` line. */
  text(): string;
  /** As `text`, without comments. */
  code(): string;
  fileMatching(pattern: RegExp): SourceFile | undefined;
  fileMatchingAll(patterns: RegExp[]): SourceFile | undefined;
  hasPath(pattern: RegExp): boolean;
}

export interface ReadSourceFilesOptions {
  extensions?: string[];
  ignoreDirs?: string[];
  ignoreFiles?: string[];
}

export interface SandboxFile {
  path: string;
  content: string | Buffer;
}

/** Relative paths resolve against `workdir`. A non-zero exit is a result; a lost sandbox is an error. */
export interface Sandbox {
  readonly workdir: string;
  readonly sandboxId: string;
  /** The name by which the sandbox reaches the host, or null when it cannot. */
  readonly otlpHost: string | null;
  /** Runs a program, with no shell. */
  runCommand(command: string, args?: string[], options?: CommandOptions): Promise<CommandResult>;
  /** Runs a script with bash, or with sh where the sandbox has no bash. */
  runShell(script: string, options?: CommandOptions): Promise<CommandResult>;
  readFile(path: string): Promise<string>;
  /** True for regular files only. */
  fileExists(path: string): Promise<boolean>;
  readSourceFiles(options?: ReadSourceFilesOptions): Promise<SourceFiles>;
  writeFiles(files: Record<string, string>, targetDir?: string): Promise<void>;
  uploadFiles(files: SandboxFile[], targetDir?: string): Promise<void>;
  /** Keeps modes and links. `ignore` lists base names, at any depth. */
  uploadDirectory(localDir: string, targetDir?: string, options?: { ignore?: string[] }): Promise<void>;
  uploadFile(path: string, content: Buffer): Promise<void>;
  downloadFile(path: string): Promise<Buffer>;
  stop(): Promise<void>;
  appendLog?(line: string): Promise<void>;
}
