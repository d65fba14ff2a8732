import { once } from "node:events";
import { SourceMap } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "undici";
import { expect, test, vi } from "vitest";
import { direct, suite } from "../support/suites.ts";

const EVAL = `type Word = string;

export default {
  async test(t) {
    const word: Word = "a";
    (await t.send({ text: word, timeoutMs: 100 })).succeeded();
  },
};`;

test("--inspect-brk stops in the eval's TypeScript for as long as one likes, and nothing counts that attempt", async () => {
  const app = suite(
    {},
    direct({ send: 'log("sent"); await sleep(unseen("SLOW") ? 500 : 0); return reply("a");', keys: "timeoutMs: 1500" }),
    { "evals/e.eval.ts": EVAL },
  );
  await app.run("run");
  const before = (await app.run("show --json")).stdout;
  const { seen, done } = app.start("run --inspect-brk=0", { SLOW: "1" });
  const socket = new WebSocket(await vi.waitUntil(() => /ws:\/\/127\.0\.0\.1\S+/.exec(seen.stderr)?.[0], 30_000));
  const heard = [];
  socket.addEventListener("message", ({ data }) => heard.push(JSON.parse(data)));
  await once(socket, "open");
  const post = (method) => socket.send(JSON.stringify({ id: heard.length + 1, method }));
  post("Debugger.enable");
  post("Runtime.runIfWaitingForDebugger");

  const { params } = await vi.waitUntil(() => heard.find(({ method }) => method === "Debugger.paused"), 30_000);
  const { scriptId, lineNumber, columnNumber } = params.callFrames[0].location;
  const { sourceMapURL } = heard.find((each) => each.params?.scriptId === scriptId).params;
  const map = new SourceMap(JSON.parse(atob(sourceMapURL.split(",")[1])));
  expect(map.findEntry(lineNumber, columnNumber)).toMatchObject({
    originalSource: expect.stringMatching(/e\.eval\.ts$/),
    originalLine: 4,
  });
  expect(map.payload.sourcesContent).toEqual([EVAL]);
  await sleep(6000);
  post("Debugger.resume");
  expect([(await done).code, app.logged()]).toEqual([0, ["sent", "sent"]]);
  expect((await app.run("show --json")).stdout).toBe(before);
});
