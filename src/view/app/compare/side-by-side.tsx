import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Both, Side } from "../../../results/side.ts";
import type { Mark } from "../../documents/types.ts";
import { AttemptView } from "../attempt/attempt.tsx";
import { MarkLink } from "../parts/marks.tsx";
import { Empty } from "../parts/notices.tsx";
import { linkWith, type Params, pinParams } from "../route.ts";

export function SideBySide({ sides, params }: { sides: Both<Side>; params: Params }): JSX.Element {
  return (
    <>
      <p>
        <a href={linkWith({ eval: undefined, left: undefined, right: undefined, tab: undefined })}>
          ← All evals of this comparison
        </a>
      </p>
      <div class="columns side-by-side">
        <Pane role="baseline" name="left" marks={marksOf(sides.baseline, params.eval)} params={params} />
        <Pane role="candidate" name="right" marks={marksOf(sides.candidate, params.eval)} params={params} />
      </div>
    </>
  );
}

/** `name` is the parameter that holds its attempt. */
function Pane({
  role,
  name,
  marks,
  params,
}: {
  role: string;
  name: string;
  marks: Mark[];
  params: Params;
}): JSX.Element {
  const locator = params[name] ?? marks[0]?.locator;
  useEffect(() => pinParams("compare", { [name]: locator }), [locator]);
  return (
    <section aria-label={role}>
      <div class="role">
        {role}
        <span class="marks">
          {marks.map((mark) => (
            <MarkLink mark={mark} href={linkWith({ [name]: mark.locator })} isCurrent={mark.locator === locator} />
          ))}
        </span>
      </div>
      {locator && /^@\w+$/.test(locator) ? (
        <AttemptView key={locator} locator={locator} params={params} isPane />
      ) : (
        <Empty>It has no attempt of this eval.</Empty>
      )}
    </section>
  );
}

function marksOf({ results }: Side, evalId: string | undefined): Mark[] {
  return results.flatMap(({ id, locator, attempt, verdict }) =>
    id === evalId && locator ? { locator, attempt, verdict } : [],
  );
}
