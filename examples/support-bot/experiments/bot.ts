import { defineExperiment } from "niceeval";
import { completeCoverage, defineAgent } from "niceeval/adapter";

const url = "http://127.0.0.1:4310";

const agent = defineAgent({
  name: "support-bot",
  coverage: { ...completeCoverage, usage: { status: "unavailable" } },
  async send({ text }, { session, signal }) {
    session.capture(crypto.randomUUID());
    const body = JSON.stringify({ id: session.id, message: text });
    const response = await fetch(`${url}/chat`, { method: "POST", body, signal });
    const { reply, calls } = await response.json();
    const events = calls.flatMap(({ name, input, output }: Record<string, unknown>, at: number) => [
      { type: "action.called", callId: String(at), name, input },
      { type: "action.result", callId: String(at), status: "completed", output },
    ]);
    return { status: "completed", events: [...events, { type: "message", role: "assistant", text: reply }] };
  },
});

export default defineExperiment({
  agent,
  services: [{ command: "node app/server.js", url, inputs: ["app/**"] }],
});
