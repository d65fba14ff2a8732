import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { plural } from "../../core/text.ts";
import { listed } from "../../reporters/format.ts";
import { sum } from "../../scoring/statistics/interval.ts";
import type { Experiment, Overview } from "../documents/types.ts";
import { AttemptView } from "./attempt/attempt.tsx";
import { ComparePage } from "./compare/compare.tsx";
import { isServed, Revision, useDocument, usePolling } from "./data.ts";
import { EvalsPage } from "./evals/evals.tsx";
import { OverviewPage } from "./overview/overview.tsx";
import { Command } from "./parts/controls.tsx";
import { Boundary, Loaded, Notice } from "./parts/notices.tsx";
import { ThemeButton } from "./parts/theme.tsx";
import { ReviewPage } from "./review/review.tsx";
import { linkTo, type Route, useRoute } from "./route.ts";
import { useScrollPlaces } from "./scroll.ts";

const PAGES = { "": "Overview", evals: "Evals", compare: "Compare", ...(isServed && { review: "Review" }) };

function App(): JSX.Element {
  const [revision, setRevision] = useState<string>();
  return (
    <Revision.Provider value={revision}>
      <Frame revision={revision} onRevision={setRevision} />
    </Revision.Provider>
  );
}

function Frame({ revision, onRevision }: { revision?: string; onRevision: (revision: string) => void }): JSX.Element {
  const route = useRoute();
  const envelope = useDocument("overview");
  const overview = envelope && "value" in envelope ? envelope.value : undefined;
  const isConnected = usePolling(revision ?? overview?.revision, onRevision);
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => main.current?.focus({ preventScroll: true }), [route.path]);
  useScrollPlaces(route.path);
  useEffect(() => {
    document.title = [route.path.replace("attempt/", ""), overview?.title, "niceeval"].filter(Boolean).join(" · ");
  }, [route.path, overview?.title]);
  useEffect(() => addEventListener("keydown", focusSearch), []);
  return (
    <>
      <header class="top">
        <a class="brand" href={linkTo("")}>
          niceeval
        </a>
        <span class="project">{overview?.title}</span>
        <nav class="tabs" aria-label="Views">
          {Object.entries(PAGES).map(([path, name]) => (
            <a href={linkTo(path)} aria-current={route.path === path ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        {isServed && (
          <span class={isConnected ? "live" : "live stopped"} role="status">
            {isConnected ? "Live" : "Stopped"}
          </span>
        )}
        <ThemeButton />
      </header>
      <main ref={main} tabIndex={-1}>
        {!isConnected && (
          <Notice>
            The viewer has stopped, so this page is no longer updated. Run{" "}
            <code>niceeval view --port {location.port}</code>, and it connects again.
          </Notice>
        )}
        {isConnected && <Running experiments={overview?.experiments ?? []} />}
        <Warnings warnings={overview?.warnings ?? []} />
        <Boundary key={route.path}>
          <Loaded from={envelope}>{(value) => <Page route={route} overview={value} />}</Loaded>
        </Boundary>
      </main>
    </>
  );
}

function Page({ route: { path, params }, overview }: { route: Route; overview: Overview }): JSX.Element {
  const locator = /^attempt\/(@\w+)$/.exec(path)?.[1];
  if (locator) return <AttemptView locator={locator} params={params} />;
  if (overview.experiments.length === 0) return <NoResults />;
  if (path === "evals") return <EvalsPage params={params} />;
  if (path === "compare") return <ComparePage overview={overview} params={params} />;
  if (path === "review" && isServed) return <ReviewPage params={params} />;
  return path === "" ? <OverviewPage overview={overview} params={params} /> : <Notice>There is no such view.</Notice>;
}

function NoResults(): JSX.Element {
  return (
    <section class="card welcome">
      <h1>No results yet</h1>
      <p>Run some evals. Their attempts appear here as they finish.</p>
      <Command purpose="Run every experiment" command="niceeval run" />
      <Command purpose="Or start a project" command="niceeval init" />
    </section>
  );
}

function Running({ experiments }: { experiments: Experiment[] }): JSX.Element | null {
  const going = experiments.filter(({ state }) => state === "running");
  if (going.length === 0) return null;
  const total = (countOf: (experiment: Experiment) => number): number => sum(going.map(countOf));
  const [stored, waiting] = [total(({ numbers }) => numbers.attempts), total((each) => each.waiting)];
  const planned = stored + total(({ numbers }) => numbers.missing);
  return (
    <p class="notice running" role="status">
      A run is going in {listed(going.map(({ id }) => id))}: {stored - waiting} of {plural(planned, "attempt")} done
      {waiting > 0 && `, and ${waiting} waiting for a judge`}. The numbers will change.
    </p>
  );
}

function Warnings({ warnings }: { warnings: string[] }): JSX.Element | null {
  if (warnings.length <= 1) return warnings[0] ? <Notice>{warnings[0]}</Notice> : null;
  return (
    <details class="notice">
      <summary>{plural(warnings.length, "part")} of these results could not be read</summary>
      <ul>
        {warnings.map((warning) => (
          <li>{warning}</li>
        ))}
      </ul>
    </details>
  );
}

function focusSearch(event: KeyboardEvent): void {
  const search = document.querySelector<HTMLElement>("input[type=search]");
  if (event.key !== "/" || !search || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
}

render(<App />, document.body.appendChild(document.createElement("div")));
