import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { plural } from "../../core/text.ts";
import type { Overview } from "../documents/types.ts";
import { AttemptView } from "./attempt/attempt.tsx";
import { Revision, useDocument, usePolling } from "./data.ts";
import { ComparePage } from "./pages/compare.tsx";
import { EvalsPage } from "./pages/evals.tsx";
import { OverviewPage } from "./pages/overview.tsx";
import { Command } from "./parts/controls.tsx";
import { Boundary, Loaded, Notice } from "./parts/notices.tsx";
import { ThemeButton } from "./parts/theme.tsx";
import { linkTo, type Route, useRoute } from "./route.ts";

const PAGES = { "": "Overview", evals: "Evals", compare: "Compare" };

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
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [route.path]);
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
        {overview?.revision && (
          <span class={isConnected ? "live" : "live stopped"} role="status">
            {isConnected ? "Live" : "Stopped"}
          </span>
        )}
        <ThemeButton />
      </header>
      <main ref={main} tabIndex={-1}>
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
  if (path === "compare") return <ComparePage experiments={overview.experiments} params={params} />;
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
