import { readFile } from "node:fs/promises";
import { sha256 } from "../../core/hash.ts";
import { withRetries } from "../../core/retry.ts";
import { clip } from "../../core/text.ts";
import { fieldsOf, itemsOf, numberOf, parseJson, stringOf, type Fields } from "../../core/wire.ts";
import { outputTail } from "../workspace.ts";
import { deepflowFault, runProgram, withFreshPath } from "./program.ts";
import { ADDRESS_VARIABLES, type Target } from "./target.ts";

const EVENTS_PER_PAGE = 500;
const MAX_EVENTS = 100_000;

/** The agent runtime's commands. Each is a read, has an idempotency key or can be repeated, and so is retried. */
export class Runtime {
  readonly target: Target;

  constructor(target: Target) {
    this.target = target;
  }

  async create(flags: string[], key: string): Promise<string> {
    const printed = await this.#call(["session", "create", ...flags, "--idempotency-key", key]);
    const id = sessionIdIn(printed);
    if (id) return id;
    const advice = `If \`${this.target.program} session ls\` shows it, release it.`;
    throw deepflowFault("output-unreadable", `no id in what session create printed: ${clip(printed, 300)}. ${advice}`);
  }

  async send(session: string, text: string, key: string): Promise<void> {
    const keyFlag = ["--idempotency-key", key];
    const args = text.startsWith("-") ? [...keyFlag, "--", session, text] : [session, text, ...keyFlag];
    await this.#call(["msg", "send", ...args]);
  }

  /** Oldest first. */
  async invocations(session: string): Promise<string[]> {
    const turns = recordsIn(await this.#call(["session", "turns", "--session", session, "--json"]));
    return turns.flatMap((turn) => stringOf(turn.invocation_id ?? turn.id) ?? []);
  }

  /**
   * An invocation's result, with its whole `output`. The exit code says nothing of the invocation, so only an
   * unreadable answer fails.
   */
  result(invocation: string, signal: AbortSignal): Promise<Fields> {
    return this.#retried(signal, () =>
      withFreshPath(async (path) => {
        const printed = await this.#run(["invocation", "result", invocation, "--json", "--output-file", path], signal);
        const result = fieldsOf(parseJson(printed.stdout));
        if (!result.status) throw deepflowFault("call-failed", `invocation result failed: ${outputTail(printed)}`);
        if (!result.output_truncated) return result;
        const whole = await readFile(path);
        if (result.output_sha256 && result.output_sha256 !== sha256(whole)) {
          throw deepflowFault("result-invalid", `the output of ${invocation} does not match its hash`);
        }
        return { ...result, output: whole.toString() };
      }),
    );
  }

  /** The events after a sequence number, as the program prints them. */
  async events(session: string, after: number, signal: AbortSignal): Promise<{ events: Fields[]; last: number }> {
    const which = this.target.program === "agentrt" ? [session] : ["--session", session];
    const events: Fields[] = [];
    let last = after;
    while (events.length < MAX_EVENTS) {
      const paging = ["--after", String(last), "--limit", String(EVENTS_PER_PAGE)];
      const page = recordsIn(await this.#call(["events", ...which, ...paging, "--raw"], signal));
      events.push(...page.filter((event) => (numberOf(event.seq) ?? Infinity) > last));
      const next = numberOf(page.at(-1)?.seq) ?? last;
      if (next <= last) break;
      last = next;
    }
    return { events, last };
  }

  /** Always by id: without one, the program cancels the turn of whoever calls it. */
  async cancel(invocation: string): Promise<void> {
    await this.#call(["msg", "cancel", invocation]);
  }

  async release(session: string): Promise<void> {
    await this.#call(["session", "release", session]);
  }

  #call(args: string[], signal?: AbortSignal): Promise<string> {
    return this.#retried(signal, async () => {
      const result = await this.#run(args, signal);
      if (result.exitCode === 0) return result.stdout;
      throw deepflowFault(
        "call-failed",
        `${this.target.program} ${args.slice(0, 2).join(" ")} failed: ${outputTail(result)}`,
      );
    });
  }

  #run(args: string[], signal?: AbortSignal): ReturnType<typeof runProgram> {
    const { program, address } = this.target;
    return runProgram(program, args, { env: { [ADDRESS_VARIABLES[program]]: address }, signal });
  }

  #retried<T>(signal: AbortSignal | undefined, call: () => Promise<T>): Promise<T> {
    // The programs' errors do not say whether they will pass.
    return withRetries(call, { isTransient: () => true, tries: 3, firstDelayMs: 400, signal });
  }
}

// DeepFlow does not document what these commands print, so the two readers below take each likely form.

/** JSON, `id: value`, or a table whose first column is the id. */
function sessionIdIn(printed: string): string | undefined {
  const json = fieldsOf(parseJson(printed));
  const rows = printed
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/[\s:=]+/));
  const [first = [], second = []] = rows;
  const isLabelled = /^(session_)?id$/i.test(first[0] ?? "");
  const isHeader = isLabelled && first[1]?.toLowerCase() === "provider";
  const inText = isHeader ? second[0] : isLabelled ? first[1] : first.find((word) => /\d/.test(word));
  const id = stringOf(json.id ?? json.session_id ?? fieldsOf(json.session).id) ?? inText;
  return id && /^\w[\w.-]*$/.test(id) ? id : undefined;
}

/** A JSON list, bare or in an envelope, or JSON lines. */
function recordsIn(printed: string): Fields[] {
  const whole = parseJson(printed);
  const { turns, invocations, events, items, data } = fieldsOf(whole);
  const list = [whole, turns, invocations, events, items, data].find(Array.isArray);
  return itemsOf(
    list ??
      printed
        .split("\n")
        .filter((line) => line.trim())
        .map((line) => parseJson(line) ?? { text: line }),
  );
}
