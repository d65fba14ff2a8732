import { quote } from "../../sandbox/shell.ts";

/**
 * OpenClaw takes its prompt from a file, prints only at the end, and keeps its tool calls in SQLite. This runs it, and
 * prints as JSON lines the session's new entries while they are written, and then OpenClaw's own output as `outcome`.
 * It runs on the Node that OpenClaw needs.
 */
const PROGRAM = String.raw`
const [fs, os, zlib] = [require("node:fs"), require("node:os"), require("node:zlib")];
const [command, ...args] = process.argv.slice(1);
const session = args[args.indexOf("--session-id") + 1];
const database = (process.env.OPENCLAW_STATE_DIR || os.homedir() + "/.openclaw") + "/agents/main/agent/openclaw-agent.sqlite";
let last = -1;

function readNew(onEntry) {
  if (!fs.existsSync(database)) return;
  const db = new (require("node:sqlite").DatabaseSync)(database, { readOnly: true, timeout: 5000 });
  try {
    const query = "select seq, event_json, event_zstd from transcript_events where session_id = ? and seq > ? order by seq";
    for (const row of db.prepare(query).all(session, last)) {
      const entry = JSON.parse(row.event_json ?? zlib.zstdDecompressSync(row.event_zstd));
      last = row.seq;
      if (entry.type === "message" || entry.type === "compaction") onEntry(entry);
    }
  } finally {
    db.close();
  }
}
const print = (frame) => console.log(JSON.stringify(frame));
function printNew() {
  try {
    readNew(print);
  } catch (error) {
    return error.message;
  }
}

readNew(() => {});
const folder = fs.mkdtempSync(os.tmpdir() + "/niceeval-");
fs.writeFileSync(folder + "/prompt", fs.readFileSync(0));
const child = require("node:child_process").spawn(command, [...args, "--message-file", folder + "/prompt"], {
  stdio: ["ignore", fs.openSync(folder + "/output", "w"), "inherit"],
});
// Only with a write-ahead log does a reader never hold up the writer.
const polling = setInterval(() => fs.existsSync(database + "-wal") && printNew(), 500);
child.on("exit", (code, signal) => {
  clearInterval(polling);
  const unread = printNew();
  const output = fs.readFileSync(folder + "/output", "utf8");
  fs.rmSync(folder, { recursive: true });
  process.exitCode = code ?? 128 + os.constants.signals[signal];
  try {
    print({ ...JSON.parse(output), type: "outcome", unread });
  } catch {
    console.error(output);
  }
});`;

export const OPENCLAW_DRIVER = `exec node --no-warnings --input-type=commonjs -e ${quote(PROGRAM)} -- "$@"`;
