// Usage: node scripts/model-server/main.js replies.json [port]
import { readFileSync } from "node:fs";
import { startModelServer } from "./server.js";

const [file, port = 0] = process.argv.slice(2);
const { url } = await startModelServer(JSON.parse(readFileSync(file, "utf8")), { port: Number(port) });
console.log(`scripted model at ${url}`);
