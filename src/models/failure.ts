// What a model service's failure means. It loads no Effect, since applications import the adapters.
import { Fault, messageOf } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { clip } from "../core/text.ts";
import { isTransientStatus } from "../core/transient.ts";
import { fieldsOf, itemsOf, jsonOf, numberOf, parseJson, stringOf } from "../core/wire.ts";
import { waitAskedFor } from "./limits.ts";

export interface ServiceFailure {
  message: string;
  /** Absent when no whole response arrived. */
  status?: number;
  /** The whole error, with its codes. */
  body?: string;
  /** How long the service asks us to wait. */
  waitMs?: number;
}

/**
 * - `transient`: the same request may work later.
 * - `lasting`: no request will work until someone mends something.
 * - `request`: this request is at fault, and another may work.
 * - `unknown`: a refusal that could be either of the last two, and so is neither graded nor a reason to stop.
 */
export type FailureKind = "transient" | "lasting" | "request" | "unknown";

export interface Diagnosis {
  kind: FailureKind;
  code: string;
  /** What happened and what to do, to follow the name of whoever called. */
  advice: string;
}

interface FailureRule extends Diagnosis {
  /** `said` is the message and the body. Services share statuses among causes, and often give no code. */
  fits(status: number | undefined, said: string, failure: ServiceFailure): boolean;
}

const NO_CREDIT =
  /insufficient_quota|credit_balance_exhausted|spend_limit_(exceeded|reached)|usage_limit_(exceeded|reached)|credit balance is too low|specified (api|workspace api) usage limits|quota exceeded\. check your plan|hit your usage limit/i;
const DAILY_QUOTA = /PerDay|per[- ]day|daily quota/i;
const TOO_LONG_CODE = /context_length_exceeded|exceed_context_size_error|string_above_max_length/;
const TOO_LONG = /context.(window|length|size)|prompt is too long|too many tokens|maximum number of tokens/i;
const FILTERED = /content_filter|content.(management.)?policy|invalid_prompt|moderation|flagged_input|guardrail/i;
/** Google answers a bad key with 400. */
const BAD_KEY = /API key not valid|API_KEY_INVALID/;
const UNKNOWN_MODEL = /model_not_found|not a valid model|model not exist|invalid model name/i;
const BAD_SETTING = /unsupported_(value|parameter)|unknown_parameter|unrecognized request argument/i;

const FORM = /tool_choice|response_format|json_schema|output_config|tool-call-parser|--jinja|support (for )?tool/i;

/** The service has no such feature as tools or structured output, or not for this model. */
export function refusesForm({ status, message }: Pick<ServiceFailure, "status" | "message">): boolean {
  return [400, 404, 422, 500, 501].includes(status ?? 0) && FORM.test(message);
}

/** The first that fits decides. */
const FAILURE_RULES: FailureRule[] = [
  {
    kind: "lasting",
    code: "credit-exhausted",
    advice: "has no credit left; add some, or raise the account's spending limit",
    fits: (status, said, { waitMs }) => (status === 402 ? waitMs === undefined : NO_CREDIT.test(said)),
  },
  {
    kind: "lasting",
    code: "quota-exhausted",
    advice: "has used up its daily quota; raise it, or run again tomorrow",
    fits: (status = 429, said) => status === 429 && DAILY_QUOTA.test(said),
  },
  {
    kind: "request",
    code: "too-long",
    advice: "sent more than the model takes",
    fits: (status, said) => {
      if (status === 429) return /request too large/i.test(said);
      // An overloaded service may speak of tokens too, so with a 5xx only a code counts.
      return status === 413 || TOO_LONG_CODE.test(said) || ((status ?? 400) < 500 && TOO_LONG.test(said));
    },
  },
  {
    kind: "request",
    code: "filtered",
    advice: "was stopped by a content filter",
    fits: (status, said) => (status === 400 || status === 403) && FILTERED.test(said),
  },
  {
    kind: "lasting",
    code: "credentials-rejected",
    advice: "was refused; check its key",
    fits: (status, said) => status === 401 || status === 403 || BAD_KEY.test(said),
  },
  {
    kind: "lasting",
    code: "request-rejected",
    advice: "had its request rejected; check its model, address and settings",
    fits: (status, said, failure) =>
      status === 404 ||
      refusesForm(failure) ||
      ((status ?? 0) < 429 && (UNKNOWN_MODEL.test(said) || BAD_SETTING.test(said))),
  },
  {
    kind: "transient",
    code: "rate-limited",
    advice: "hit a rate limit",
    fits: (status, said) => status === 429 || status === 402 || (status === undefined && /rate.limit/i.test(said)),
  },
  {
    kind: "transient",
    code: "service-unavailable",
    advice: "got no answer from its service",
    fits: (status) => status === 409 || isTransientStatus(status),
  },
];

const LATER = "check the service and its address, and run again";

const UNKNOWN: Diagnosis = {
  kind: "unknown",
  code: "request-rejected",
  advice: "had its request rejected; check its model and address",
};

/** `givenUp` says why we no longer wait for the service, which makes a transient failure a lasting one. */
export function diagnose(failure: ServiceFailure, givenUp?: string): Diagnosis {
  // What came with a 200 is the model's text, in which any word may occur.
  const said = failure.status === 200 ? "" : `${failure.message}\n${failure.body ?? ""}`;
  const { kind, code, advice } = FAILURE_RULES.find(({ fits }) => fits(failure.status, said, failure)) ?? UNKNOWN;
  return givenUp ? { kind: "lasting", code, advice: `${advice}, and ${givenUp}; ${LATER}` } : { kind, code, advice };
}

/** A transient failure, as pacing sees it. */
export interface Setback {
  /** The service has more requests than it wants, as opposed to being broken. */
  isOverload: boolean;
  waitMs: number | undefined;
}

export function setbackOf(failure: ServiceFailure): Setback | undefined {
  const { kind, code } = diagnose(failure);
  const { status, waitMs } = failure;
  if (kind !== "transient") return undefined;
  return { isOverload: code === "rate-limited" || status === 503 || status === 529, waitMs };
}

/** An agent's service failed, through no fault of the agent. */
export class ServiceFault extends Fault {
  /** Set while it is still worth waiting for the service. */
  readonly setback: Setback | undefined;

  constructor(agent: string, failure: ServiceFailure, { kind, code, advice }: Diagnosis, setback?: Setback) {
    super(`${agent} ${advice}: ${clip(failure.message.trim(), 2000)}`, { code, fatal: kind === "lasting" });
    this.setback = setback;
  }
}

/** From a response that is no success, or that holds an error all the same. */
export function failureIn(url: string, { status, headers }: Response, body: string): ServiceFailure {
  const said = errorIn(parseJson(body));
  const message = stringOf(said) ?? stringOf(fieldsOf(said).message) ?? body;
  return {
    status,
    message: `HTTP ${status} from ${new URL(url).origin}: ${clip(message, 500)}`,
    body: clip(body, 10_000),
    waitMs: waitAskedFor(headers, body),
  };
}

/** Gemini may wrap its error in a list, and OpenRouter may put it in the choice. */
export function errorIn(body: unknown): unknown {
  const { error, choices } = fieldsOf(Array.isArray(body) ? body[0] : body);
  // Some servers fill the field with blanks when all is well.
  const isThere = (value: unknown): boolean => (isRecord(value) ? Object.values(value).some(Boolean) : Boolean(value));
  return [error, itemsOf(choices)[0]?.error].find(isThere);
}

export function unreachable(url: string, error: unknown): ServiceFailure {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return { message: `no answer from ${new URL(url).origin}: ${messageOf(cause)}` };
}

/** From an error as the vendors' SDKs throw it. Undefined if it has no status. */
export function failureThrown(error: unknown): ServiceFailure | undefined {
  const fields = fieldsOf(error);
  if (fields.lastError) return failureThrown(fields.lastError);
  const status = numberOf(fields.status ?? fields.statusCode);
  if (status === undefined) return undefined;
  const body = stringOf(fields.responseBody) ?? JSON.stringify(jsonOf([fields.code, fields.type, fields.error]));
  const waitMs = waitAskedFor(headersOf(fields.headers ?? fields.responseHeaders), body);
  return { status, message: messageOf(error), body, waitMs };
}

function headersOf(given: unknown): Pick<Headers, "get"> {
  if (given instanceof Headers) return given;
  const byName = new Map(Object.entries(fieldsOf(given)).map(([name, value]) => [name.toLowerCase(), String(value)]));
  return { get: (name) => byName.get(name) ?? null };
}
