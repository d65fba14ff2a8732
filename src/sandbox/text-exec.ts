import { randomUUID } from "node:crypto";
import type { ExecRequest } from "./provider.ts";
import { COMMAND_TAG, FIND_TAGGED, KILL_TREE, quote, SYSTEM_PATH, words } from "./shell.ts";

/** An `ExecRequest` as scripts for a service that runs a command to its end, and carries only text. */
export interface TextExec {
  /** Upload the request's stdin here first, if it has any. */
  stdinPath: string;
  /** Ends with the command's exit code, also when a child holds the output. A `binary` request's stdout is base64. */
  script: string;
  /** Kills the command's process tree. Run it as the same user. */
  killScript: string;
}

/** After the command has ended, how many polls a child may keep its output open. */
const GRACE_POLLS = 10;

export function textExec(request: ExecRequest, workdir: string): TextExec {
  const tag = randomUUID();
  const folder = `/tmp/.niceeval-${tag}`;
  const stdinPath = `${folder}.in`;
  const cwd = request.cwd ?? workdir;
  // Output goes through files, so that no child holds the service's own streams. `cat` reads on where it left off.
  const script = `
ne_path=$PATH; ${SYSTEM_PATH}
cd ${quote(cwd)} 2>/dev/null || { echo ${quote(`no such folder: ${cwd}`)} >&2; exit 126; }
mkdir -m 700 ${folder} || exit 125
trap 'rm -rf ${folder} ${stdinPath} 2>/dev/null' EXIT
: >${folder}/out >${folder}/err
exec 7<${folder}/out 8<${folder}/err
{
  { {
    ne_setsid=$(command -v setsid)
    ( export PATH="$ne_path" ${COMMAND_TAG}=${tag}; exec $ne_setsid ${words(request.argv)} ) \\
      <${request.stdin?.length ? stdinPath : "/dev/null"} 2>&6 6>&- &
    echo $! >${folder}/pid; wait $!; echo $? >${folder}/code
  } | cat >>${folder}/out; } 6>&1 | cat >>${folder}/err
  : >${folder}/closed
} >/dev/null 2>&1 7<&- 8<&- &
ne_polls=0 ne_pause=0.005
while [ ! -e ${folder}/closed ] && [ $ne_polls -lt ${GRACE_POLLS} ]; do
  sleep $ne_pause; ne_pause=0.02
  ${request.binary ? ":" : "cat <&7"}; cat <&8 >&2
  ${request.binary ? "" : `[ ! -s ${folder}/code ] || ne_polls=$((ne_polls + 1))`}
  [ -d ${folder} ] || exit 125
done
${request.binary ? "base64" : "cat"} <&7; cat <&8 >&2
read -r ne_code <${folder}/code; exit "\${ne_code:-137}"`;
  // The kill can overtake the start.
  const killScript = `${SYSTEM_PATH}; ${KILL_TREE}
for ne_try in 1 2 3 4 5 6 7 8 9 10; do [ -s ${folder}/pid ] || sleep 0.1; done
ne_kill_tree $(cat ${folder}/pid 2>/dev/null; set -- ${tag}; ${FIND_TAGGED})`;
  return { stdinPath, script, killScript };
}
