import type { JSX } from "preact";
import { agentCostOf, type AssertionResult, type Diagnostic, type SourceText } from "../../../core/result.ts";
import { dollars, quantity } from "../../../reporters/format.ts";
import type { Attempt } from "../../documents/types.ts";
import { MarkdownSwitch, wantsMarkdown } from "../parts/agent-text.tsx";
import { Card, Command } from "../parts/controls.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Notice } from "../parts/notices.tsx";
import { timeText } from "../parts/time.ts";
import { attemptLink, type Params } from "../route.ts";
import { RefusedRequests, ServiceLogs, Tests } from "./environment.tsx";
import { AssertionDetail, AssertionTitle, ErrorDetail, Field } from "./findings.tsx";

const MAX_CULPRITS = 10;

export function Summary({ attempt, params }: { attempt: Attempt; params: Params }): JSX.Element {
  const { result, sources, lastReply, installed, commands } = attempt;
  const { assertions, diagnostics = [], tests = [], serviceLogs = [], refusedRequests = [] } = result;
  const passed = assertions.filter(({ outcome }) => outcome === "passed").length;
  return (
    <div class="summary">
      <div>
        <Reason attempt={attempt} />
        {assertions.length > 0 && (
          <Card title="Assertions" aside={<span class="muted">{`${passed} of ${assertions.length} passed`}</span>}>
            {assertions.map((assertion) => (
              <FoldedAssertion assertion={assertion} sources={sources} />
            ))}
          </Card>
        )}
        {tests.length > 0 && <Tests tests={tests} />}
        {refusedRequests.length > 0 && <RefusedRequests requests={refusedRequests} />}
        {serviceLogs.length > 0 && <ServiceLogs logs={serviceLogs} />}
        {diagnostics.length > 0 && <Card title="Diagnostics">{diagnostics.map(toDiagnostic)}</Card>}
        {lastReply && (
          <Card title="Last reply" aside={<MarkdownSwitch params={params} />}>
            <div class="padded">
              {wantsMarkdown(params) ? <Markdown text={lastReply} /> : <p class="plain">{lastReply}</p>}
            </div>
          </Card>
        )}
      </div>
      <div>
        <Card title="Details">
          <Details attempt={attempt} />
        </Card>
        <Card title="Commands">
          {commands.map((command) => (
            <Command {...command} />
          ))}
        </Card>
        {installed && (
          <Card title="Installed">
            <pre class="padded" tabIndex={0}>
              {installed}
            </pre>
          </Card>
        )}
      </div>
    </div>
  );
}

function Reason({ attempt }: { attempt: Attempt }): JSX.Element | null {
  const { result, culprits, sources, remedy, isWaiting } = attempt;
  if (isWaiting) return <Notice>The agent is done, and the attempt waits for its judge. It has no verdict yet.</Notice>;
  if (result.verdict === "passed") return null;
  return (
    <div class={`reason ${result.verdict}`}>
      <Card title={`Why it ${result.verdict === "skipped" ? "was skipped" : result.verdict}`}>
        {result.skipReason && <p class="finding">{result.skipReason}</p>}
        {(result.error ?? result.laterError) && (
          <div class="finding">
            <ErrorDetail result={result} sources={sources} />
            {remedy && (
              <div class="field">
                <span class="muted">To do</span>
                <p>{remedy.split("`").map((text, at) => (at % 2 === 1 ? <code>{text}</code> : text))}</p>
              </div>
            )}
          </div>
        )}
        {culprits.slice(0, MAX_CULPRITS).map((assertion) => (
          <div class="finding">
            <AssertionTitle assertion={assertion} />
            <AssertionDetail assertion={assertion} sources={sources} />
          </div>
        ))}
      </Card>
    </div>
  );
}

function FoldedAssertion({ assertion, sources }: { assertion: AssertionResult; sources: SourceText[] }): JSX.Element {
  return (
    <details class="finding folded">
      <summary>
        <AssertionTitle assertion={assertion} />
      </summary>
      <AssertionDetail assertion={assertion} sources={sources} />
    </details>
  );
}

function toDiagnostic({ level, code, phase, message, count = 1, data }: Diagnostic): JSX.Element {
  return (
    <div class="finding">
      <span class="finding-title">
        <code>{code}</code>
        {[level, `phase: ${phase}`, ...(count > 1 ? [`${count} times`] : [])].map((note) => (
          <span class="tag">{note}</span>
        ))}
      </span>
      <Field name="Message" text={message} />
      <Field name="Data" text={JSON.stringify(data, null, 2)} />
    </div>
  );
}

function Details({ attempt: { result, files } }: { attempt: Attempt }): JSX.Element {
  const { usage, sandbox, judgeCostUSD, startedAt, replayOf } = result;
  const cost = agentCostOf(result);
  const count = (amount?: number): string | undefined => (amount === undefined ? undefined : quantity(amount));
  const facts = {
    Agent: result.agent,
    Model: result.model,
    Started: startedAt && timeText(startedAt),
    Sandbox: sandbox && `${sandbox.provider}${sandbox.kept ? ", kept" : ""}`,
    "Input tokens": count(usage?.inputTokens),
    "Cache read": count(usage?.cacheReadTokens),
    "Cache write": count(usage?.cacheWriteTokens),
    "Output tokens": count(usage?.outputTokens),
    Requests: count(usage?.requests),
    "Agent cost": cost !== undefined && `${dollars(cost)}${cost === usage?.costUSD ? "" : " (estimated)"}`,
    "Judge cost": judgeCostUSD !== undefined && dollars(judgeCostUSD),
    "Simulated user's cost": result.userCostUSD !== undefined && dollars(result.userCostUSD),
    Restarts: result.restarts !== undefined && String(result.restarts),
    Metrics: result.metrics?.map(({ name, value }) => `${name} ${value}`).join(", "),
    Tags: result.tags?.join(", "),
    Reused: result.artifactBase && "from an earlier run",
    "Replay of": replayOf && <a href={attemptLink(replayOf)}>{replayOf}</a>,
    Files: files,
  };
  return <dl>{Object.entries(facts).map(([name, value]) => value && [<dt>{name}</dt>, <dd>{value}</dd>])}</dl>;
}
