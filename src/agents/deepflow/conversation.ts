import { randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../../core/errors.ts";
import type { Turn, TurnInput } from "../../core/turn.ts";
import type { Fields } from "../../core/wire.ts";
import { said } from "../../o11y/make-events.ts";
import { failureIn } from "../../o11y/transcripts/transcript.ts";
import type { AgentContext } from "../agent.ts";
import { flag, serversByName } from "../coding/cli.ts";
import { throwUnlessAgentToBlame } from "../outcome.ts";
import type { DeepflowAgentOptions } from "./deepflow-agent.ts";
import { recordOf } from "./open-conversations.ts";
import { deepflowFault, withFreshPath } from "./program.ts";
import { Runtime } from "./runtime.ts";
import { findTarget } from "./target.ts";

const POLL_MS = { first: 100, longest: 3000 };
/** The text travels as one argument, and Linux allows no more. */
const MAX_TEXT_BYTES = 128 * 1024 - 1;

const MAY_HAVE_TAKEN_EFFECT = /no answer|no id|time(d )?out|deadline|reset|\bEOF\b|\b5\d\d\b/i;
const MAY_BE_OPEN = {
  code: "deepflow-unreleased",
  level: "warning",
  message: "DeepFlow may have opened a conversation. `niceeval sandbox prune` releases it once this run has ended.",
} as const;

export class DeepflowConversation {
  readonly #runtime: Runtime;
  readonly #id: Promise<string>;
  readonly #invocations = new Set<string>();
  #lastEvent = 0;
  #turn: Promise<unknown> | undefined;
  #release: (() => Promise<void>) | undefined;

  constructor(options: DeepflowAgentOptions, ctx: AgentContext) {
    this.#runtime = new Runtime(findTarget(options.address));
    this.#id = this.#create(options, ctx);
    ctx.defer(async () => {
      // An aborted turn may still be finding the invocation that it has to cancel.
      await Promise.allSettled([this.#id, this.#turn]);
      await this.#release?.();
    });
  }

  send(input: TurnInput, ctx: AgentContext): Promise<Turn> {
    const turn = this.#runTurn(input, ctx);
    this.#turn = turn;
    return turn;
  }

  /** Not abortable: a conversation whose id was never learnt could not be released. */
  async #create(options: DeepflowAgentOptions, ctx: AgentContext): Promise<string> {
    const key = `niceeval-${randomUUID()}`;
    const servers = options.mcpServers && JSON.stringify({ mcpServers: serversByName(options.mcpServers) });
    const mcp = options.mcpConfig ? await readFile(options.mcpConfig) : servers;
    return withFreshPath(async (mcpPath) => {
      if (mcp) await writeFile(mcpPath, mcp);
      const flags = [
        ...flag("--provider", options.provider),
        ...flag("--model", ctx.model),
        ...flag("--thinking-level", ctx.reasoningEffort),
        ...flag("--instructions", options.instructions),
        ...(options.skills ?? []).flatMap((skill) => flag("--skill", skill)),
        ...(options.repos ?? []).flatMap((repo) => flag("--repo", repo)),
        ...flag("--mcp-config", mcp ? mcpPath : undefined),
        ...flag("--client-ref", key),
        ...flag("--metadata", metadataOf(options, ctx)),
      ];
      const record = recordOf(process.cwd(), this.#runtime, options.provider, key);
      record.note();
      const id = await this.#runtime.create(flags, key).catch((error: unknown) => {
        // Only a refusal shows that there is no conversation.
        if (MAY_HAVE_TAKEN_EFFECT.test(messageOf(error))) ctx.diagnostic(MAY_BE_OPEN);
        else record.remove();
        throw error;
      });
      this.#release = () => this.#runtime.release(id).then(() => record.remove());
      record.note(id);
      return id;
    });
  }

  async #runTurn({ text, files }: TurnInput, ctx: AgentContext): Promise<Turn> {
    const id = await this.#id;
    ctx.session.capture(id);
    ctx.signal.throwIfAborted();
    if (files?.length || Buffer.byteLength(text) > MAX_TEXT_BYTES) {
      const message = "DeepFlow takes no files, and at most 128 KiB of text. Put the rest in one of its repos.";
      throw new Fault(message, { code: "input-unsupported" });
    }
    await this.#runtime.send(id, text, randomUUID());
    const invocation = (await this.#runtime.invocations(id)).findLast((each) => !this.#invocations.has(each));
    if (!invocation) throw deepflowFault("output-unreadable", `session ${id} does not list the turn that was sent`);
    this.#invocations.add(invocation);
    const result = await this.#outcomeOf(invocation, ctx);
    const data = { invocationId: invocation, events: await this.#newEvents(id, ctx) };
    return { ...turnOfResult(invocation, result), data };
  }

  async #outcomeOf(invocation: string, ctx: AgentContext): Promise<Fields> {
    try {
      for (let delay = POLL_MS.first; ; delay = Math.min(delay * 2, POLL_MS.longest)) {
        const result = await this.#runtime.result(invocation, ctx.signal);
        if (result.result_state !== "pending") return result;
        ctx.progress({ message: `DeepFlow: ${String(result.status)}` });
        await sleep(delay, undefined, { signal: ctx.signal });
      }
    } catch (error) {
      await this.#runtime.cancel(invocation).catch((cause: unknown) => {
        ctx.diagnostic({ code: "deepflow-cancel-failed", level: "warning", message: messageOf(cause) });
      });
      throw error;
    }
  }

  /** If the events cannot be read, that is only a warning, since the turn's result has been paid for. */
  async #newEvents(id: string, ctx: AgentContext): Promise<Fields[] | undefined> {
    try {
      const { events, last } = await this.#runtime.events(id, this.#lastEvent, ctx.signal);
      this.#lastEvent = last;
      return events;
    } catch (error) {
      ctx.diagnostic({ code: "deepflow-events-missing", level: "warning", message: messageOf(error) });
      return undefined;
    }
  }
}

function metadataOf({ metadata }: DeepflowAgentOptions, { experimentId, evalId, locator }: AgentContext): string {
  return JSON.stringify({ ...metadata, niceeval: { experimentId, evalId, locator } });
}

function turnOfResult(invocation: string, result: Fields): Turn {
  const [status, state] = [String(result.status), String(result.result_state)];
  const clues = [result.failure_reason, result.result_error, result.error, result.format_error];
  const reasons = clues.filter(Boolean).map((clue) => (typeof clue === "string" ? clue : JSON.stringify(clue)));
  const message = [`invocation ${invocation} is ${status}, and its result ${state}`, ...reasons].join(": ");
  if (status === "succeeded" && state === "available") return { events: said(result.output), status: "completed" };
  if (status !== "failed") throw deepflowFault(status === "cancelled" ? status : `result-${state}`, message);
  throwUnlessAgentToBlame("DeepFlow", failureIn(message));
  return { events: [...said(result.output), { type: "error", message }], status: "failed" };
}
