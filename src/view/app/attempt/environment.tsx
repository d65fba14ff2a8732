import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { RefusedRequest, ServiceLog, TestResult } from "../../../core/result.ts";
import { plural } from "../../../core/text.ts";
import { notesOnTest, testCounts, verdictOfTest, worstTestsFirst } from "../../../reporters/attempt/environment.ts";
import { Card } from "../parts/controls.tsx";
import { Icon } from "../parts/marks.tsx";
import { VirtualList } from "../parts/virtual-list.tsx";
import { Field } from "./findings.tsx";

export function Tests({ tests }: { tests: TestResult[] }): JSX.Element {
  const ordered = useMemo(() => worstTestsFirst(tests), [tests]);
  const hasGoals = tests.some(({ goal }) => goal);
  return (
    <Card title="Tests" aside={<span class="muted">{testCounts(tests)}</span>}>
      <VirtualList label="Tests" items={ordered} rowHeight={32}>
        {(test) => (
          <div class="test">
            <span class="finding-title">
              <Icon verdict={verdictOfTest(test)} label={test.status} />
              <code>{test.name}</code>
              {notesOnTest(test, hasGoals).map((note) => (
                <span class="tag">{note}</span>
              ))}
            </span>
            <Field name="Message" text={test.message} />
          </div>
        )}
      </VirtualList>
    </Card>
  );
}

export function ServiceLogs({ logs }: { logs: ServiceLog[] }): JSX.Element {
  const showEnd = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    const log = currentTarget.querySelector("pre");
    log?.scrollTo(0, log.scrollHeight);
  };
  return (
    <Card title="Side services">
      {logs.map(({ service, state, log }) => (
        <details class="finding folded service" open onToggle={showEnd}>
          <summary>
            <span class="finding-title">
              <code>{service}</code>
              <span class="tag">{state}</span>
            </span>
          </summary>
          <Field name="Log" text={log.trim() === "" ? "It logged nothing." : log} />
        </details>
      ))}
    </Card>
  );
}

export function RefusedRequests({ requests }: { requests: RefusedRequest[] }): JSX.Element {
  return (
    <Card title="Refused by the allow-list">
      {requests.map(({ host, port, count }) => (
        <div class="command">
          <code>{`${host}:${port}`}</code>
          <span class="tag">{plural(count, "request")}</span>
        </div>
      ))}
    </Card>
  );
}
