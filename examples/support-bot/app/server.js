// A support bot behind HTTP. POST /chat takes { id, message }, and answers with { reply, calls }.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { nextStep } from "./model.js";
import { tools } from "./tools.js";

const conversations = new Map();

function chat({ id, message }) {
  const history = [...(conversations.get(id) ?? []), { role: "user", text: message }];
  const calls = [];
  for (;;) {
    const step = nextStep(history);
    if (step.text) {
      conversations.set(id, [...history, { role: "assistant", text: step.text }]);
      return { reply: step.text, calls };
    }
    const call = { ...step, output: tools[step.name](step.input) };
    calls.push(call);
    history.push({ role: "tool", ...call });
  }
}

createServer(async (request, response) => {
  if (request.method !== "POST") return void response.end("ok");
  const answer = chat(await json(request));
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
}).listen(process.env.PORT ?? 4310, "127.0.0.1");
