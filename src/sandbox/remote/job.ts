import { randomUUID } from "node:crypto";
import type { ExecRequest } from "../provider.ts";
import { MIB } from "../script.ts";
import { COMMAND_TAG, enterAndExport, FIND_LAUNCHERS, FIND_TAGGED, KILL_TREE, SYSTEM_PATH, words } from "../shell.ts";

// A job runs in the background and writes to files, so no child holds the service's streams, and a broken stream loses
// nothing. A follower prints those files as records: `<tag>:<kind>:<fields>;`, in which white space means nothing.

const MAX_RECORD_BYTES = 1.5 * MIB;
/** A follower ends after this much, as some clients hold all of a call's output in memory. */
const MAX_CALL_BYTES = 24 * MIB;
const MAX_INLINE_STDIN = 32 * 1024;
/** After the command has ended, how many times to wait 5 ms for a child that keeps its output open. */
const GRACE_POLLS = 40;

const SIZES = `ne_sizes() { set -- $(ls -ln err out); ne_err_size=$5 ne_out_size=\${14}; }`;

/** The count is below 0 if a background child's output was sent while the job was noting its final sizes. */
const SEND = `
ne_send() {
  ne_count=$(($3 - $2 < ${MAX_RECORD_BYTES} ? $3 - $2 : ${MAX_RECORD_BYTES}))
  [ $ne_count -gt 0 ] || { ne_count=0; return; }
  printf %s "$ne_tag:$1:$2:$ne_count:"
  tail -c +$(($2 + 1)) $1 | head -c $ne_count | base64 | tr -d '\\n' | fold -w 16384
  echo ';' || exit
}`;

const FOLLOW = `
echo "$ne_tag:open;"
ne_polls=0 ne_limit=$((ne_out + ne_err + ${MAX_CALL_BYTES}))
while [ $((ne_out + ne_err)) -lt $ne_limit ]; do
  ne_code= ne_before=$((ne_out + ne_err))
  read -r ne_job <job && kill -0 "$ne_job" || [ -s end ] || { echo "$ne_tag:gone;"; exit; }
  if [ -s end ]; then read -r ne_code ne_out_size ne_err_size <end; else ne_sizes; fi
  ne_send out $ne_out $ne_out_size; ne_out=$((ne_out + ne_count))
  ne_send err $ne_err $ne_err_size; ne_err=$((ne_err + ne_count))
  [ $((ne_out + ne_err)) = $ne_before ] || continue
  [ -z "$ne_code" ] || { echo "$ne_tag:exit:$ne_out:$ne_err:$ne_code;"; exit; }
  ne_polls=$((ne_polls + 1))
  if [ $ne_polls -lt 50 ]; then sleep 0.005; else sleep 0.1; fi
done 2>/dev/null`;

/** One command in a sandbox whose service only runs scripts and carries text: its scripts, and what has come back. */
export class Job {
  readonly folder: string;
  /** Where stdin must be uploaded before the start, unless it is small enough to be part of `startScript`. */
  readonly stdinPath: string | undefined;
  /** A follower has answered, so the command has started. */
  started = false;
  /** `gone` when the job's shell or files were removed before it ended. */
  outcome: number | "gone" | undefined;
  readonly #tag = randomUUID();
  readonly #request: ExecRequest;
  readonly #received = { out: 0, err: 0 };

  constructor(request: ExecRequest, scratch: string) {
    this.#request = request;
    this.folder = `${scratch}/.niceeval-${this.#tag}`;
    this.stdinPath = (request.stdin?.length ?? 0) > MAX_INLINE_STDIN ? `${this.folder}.in` : undefined;
  }

  get bytesReceived(): number {
    return this.#received.out + this.#received.err;
  }

  /** It holds the command's arguments and variables. `prelude` runs before those are set. */
  startScript(workdir: string, prelude = ""): string {
    const { cwd = workdir, env = {}, argv, stdin = new Uint8Array(), binary } = this.#request;
    const { setUp, command } = enterAndExport(cwd, env, argv);
    const inline = this.stdinPath || stdin.length === 0 ? "" : Buffer.from(stdin).toString("base64");
    return `
: >out >err >in
${inline && `echo ${inline} | base64 -d >in`}
{
  ${FIND_LAUNCHERS}
  ne_code=$({ {
    { {
      ( PATH=$ne_path; ${prelude}
        ${setUp}
        export ${COMMAND_TAG}=$ne_tag; exec $ne_signals $ne_setsid ${words(command)}
      ) <${this.stdinPath ?? "in"} 2>&6 5>&- 6>&- &
      echo $! >pid; wait $!; echo $? >&5
    } | cat >>out; } 6>&1 | cat >>err
    : >closed
  } 5>&1 >/dev/null & } | head -n 1)
  ne_polls=0
  until [ -e closed ] || [ $ne_polls = ${binary ? -1 : GRACE_POLLS} ]; do sleep 0.005; ne_polls=$((ne_polls + 1)); done
  rm -f in ${this.folder}.in
  ne_sizes; [ -z "$ne_code" ] || echo $ne_code $ne_out_size $ne_err_size >end
} </dev/null >/dev/null 2>&1 &
echo $! >job`;
  }

  /** Follows the job from where the last call left off. Only the call that makes the folder runs `start`. */
  script(start: string): string {
    const { folder } = this;
    return `ne_path=$PATH; ${SYSTEM_PATH}
ne_tag=${this.#tag} ne_out=${this.#received.out} ne_err=${this.#received.err}
${SIZES}${SEND}
${this.started ? "" : `if mkdir -m 700 ${folder} && cd ${folder}; then ${start}\nelse sleep 1; fi`}
cd ${folder} || { echo "$ne_tag:gone;"; exit; }${FOLLOW}`;
  }

  /** Run it as the same user. If it overtakes the start, it makes the folder, and the command never runs. */
  killScript(): string {
    const { folder } = this;
    return `${SYSTEM_PATH}; ${KILL_TREE}
mkdir -m 700 ${folder} 2>/dev/null && exit
for ne_try in 1 2 3 4 5 6 7 8 9 10; do [ -s ${folder}/pid ] || sleep 0.1; done
ne_kill_tree $(cat ${folder}/pid 2>/dev/null; set -- ${this.#tag}; ${FIND_TAGGED}); exit 0`;
  }

  /** Takes the output of one call of `script`. Anything else in it, such as a login shell's greeting, is dropped. */
  reader(): (text: string) => void {
    let held = "";
    return (text) => {
      const [first = "", ...rest] = text.replace(/\s+/g, "").split(";");
      held = (held.length > 2 * MAX_RECORD_BYTES ? "" : held) + first;
      for (const next of rest) {
        const at = held.lastIndexOf(`${this.#tag}:`);
        if (at >= 0) this.#take(held.slice(at).split(":"));
        held = next;
      }
    };
  }

  /** A record that is repeated, damaged or follows a gap is dropped. The next call sends what is missing. */
  #take([, kind, first, second, last = ""]: string[]): void {
    const received = this.#received;
    if (kind === "open") this.started = true;
    else if (kind === "gone") this.outcome ??= "gone";
    else if (kind === "exit") {
      if (Number(first) === received.out && Number(second) === received.err && /^\d+$/.test(last))
        this.outcome = Number(last);
    } else if ((kind === "out" || kind === "err") && Number(first) === received[kind]) {
      const bytes = Buffer.from(last, "base64");
      if (bytes.length !== Number(second)) return;
      received[kind] += bytes.length;
      this.#request[kind === "out" ? "onStdout" : "onStderr"]?.(bytes);
    }
  }
}
