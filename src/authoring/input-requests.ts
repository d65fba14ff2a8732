import { Fault } from "../core/errors.ts";
import type { InputRequest } from "../core/events.ts";
import { isRecord } from "../core/json.ts";
import { contains, sameText } from "../core/search.ts";
import { plural } from "../core/text.ts";
import type { InputResponse, TurnInput } from "../core/turn.ts";
import { deepEqual } from "../scoring/deep-equal.ts";
import { literal } from "../scoring/describe.ts";
import type { InputRequestFilter, RespondAnswer } from "./context-types.ts";

/** The agent did not ask what the eval expects. That is the agent's doing, so running again must not erase it. */
function unexpectedRequests(wanted: string, pending: readonly InputRequest[]): Fault {
  const asked = pending.length === 0 ? "none" : `${plural(pending.length, "request")}: ${literal(pending)}`;
  return new Fault(`expected ${wanted}, but the agent made ${asked}`, {
    code: "input-request-mismatch",
  });
}

export function onlyRequest(pending: readonly InputRequest[], filter?: InputRequestFilter): InputRequest {
  const [request, ...others] = pending.filter((candidate) => fitsFilter(candidate, filter ?? {}));
  if (request && others.length === 0) return request;
  throw unexpectedRequests(`exactly one input request${filter ? ` like ${literal(filter)}` : ""}`, pending);
}

function fitsFilter(request: InputRequest, filter: InputRequestFilter): boolean {
  const textFits = (["id", "prompt", "display", "action"] as const).every((key) => {
    const [wanted, actual] = [filter[key], request[key]];
    return wanted instanceof RegExp
      ? actual !== undefined && contains(actual, wanted)
      : wanted === undefined || sameText(wanted, actual);
  });
  const { input } = request;
  const inputFits = Object.entries(filter.input ?? {}).every(
    ([key, value]) => isRecord(input) && deepEqual(input[key], value),
  );
  const optionsFit = !filter.optionIds || deepEqual(new Set(filter.optionIds), new Set(optionIdsOf(request)));
  return textFits && inputFits && optionsFit;
}

const optionIdsOf = (request: InputRequest): string[] => (request.options ?? []).map(({ id }) => id);

export function answerInput(pending: readonly InputRequest[], answers: readonly RespondAnswer[]): TurnInput {
  if (answers.length === 0) throw new TypeError("respond() needs at least one answer");
  const responses = answers.map((answer) =>
    toResponse(typeof answer === "string" ? fromText(pending, answer) : answer),
  );
  return { text: responses.map(({ optionId, text }) => optionId ?? text).join("\n"), responses };
}

export function answerAllInput(pending: readonly InputRequest[], optionId: string): TurnInput {
  if (pending.length === 0 || pending.some((request) => !optionIdsOf(request).includes(optionId))) {
    throw unexpectedRequests(`input requests that all offer "${optionId}"`, pending);
  }
  return answerInput(
    pending,
    pending.map((request) => ({ request, optionId })),
  );
}

type Answer = Exclude<RespondAnswer, string>;

function fromText(pending: readonly InputRequest[], text: string): Answer {
  const request = onlyRequest(pending);
  return optionIdsOf(request).includes(text) ? { request, optionId: text } : { request, text };
}

function toResponse({ request, optionId, text }: Answer): InputResponse {
  const requestId = request?.id;
  if (!requestId) throw new TypeError("respond() needs a request that has an id, as requireInputRequest() returns");
  if (optionId === undefined) {
    if (text === undefined) throw new TypeError(`the answer to request ${requestId} needs an optionId or a text`);
    return { requestId, text };
  }
  if (!optionIdsOf(request).includes(optionId)) {
    throw new TypeError(`request ${requestId} has no option "${optionId}"; it has ${literal(optionIdsOf(request))}`);
  }
  return text === undefined ? { requestId, optionId } : { requestId, optionId, text };
}
