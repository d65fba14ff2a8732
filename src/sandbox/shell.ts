/** One word of a POSIX shell, whatever the text holds. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

export function words(texts: readonly string[]): string {
  return texts.map(quote).join(" ");
}

/** As `words`, but easier to read: only the words that need it are quoted. */
export function commandLine(argv: readonly string[]): string {
  return argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : quote(word))).join(" ");
}

/**
 * Code that enters the folder and sets the variables, and the command to run after it.
 * Values are exported by the shell where their names allow, which keeps them out of any list of processes.
 */
export function enterAndExport(
  cwd: string,
  env: Readonly<Record<string, string>>,
  argv: readonly string[],
): { setUp: string; command: readonly string[] } {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  if ([cwd, ...argv, ...variables].some((text) => text.includes("\0"))) {
    throw new TypeError("a command's arguments and environment cannot hold a NUL character: pass it in `stdin`");
  }
  const odd = variables.filter((variable) => !/^[A-Za-z_]\w*=/.test(variable));
  const exports = variables.filter((variable) => !odd.includes(variable)).map((text) => `export ${quote(text)}`);
  const enter = `cd ${quote(cwd)} 2>/dev/null || { echo ${quote(`no such folder: ${cwd}`)} >&2; exit 126; }`;
  return { setUp: [enter, ...exports].join("\n"), command: odd.length > 0 ? ["env", ...odd, ...argv] : argv };
}

/** Our scripts use the system's programs, not ones of the same name in a folder that the agent can write. */
export const SYSTEM_PATH = "PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH";

/** Sets `ne_setsid`, and `ne_signals`: a shell makes its background jobs ignore two signals, which a command would inherit. */
export const FIND_LAUNCHERS = `ne_setsid=$(command -v setsid) ne_signals=
[ -n "$ne_setsid" ] && /usr/bin/env --default-signal --version 2>/dev/null >&2 &&
  ne_signals="/usr/bin/env --default-signal=INT,QUIT"`;

/** Every command has this variable, by which its children are found after they have left its session. */
export const COMMAND_TAG = "NICEEVAL_COMMAND";

/** A script that prints the ids of the processes whose tag starts with `$1`. Only their own user can see them. */
export const FIND_TAGGED = `
if [ -d /proc/self ]; then grep -l "${COMMAND_TAG}=$1" /proc/[0-9]*/environ | cut -d/ -f3
else ps axeww -o pid=,command= | awk -v tag="$1" 'index($0, "${COMMAND_TAG}=" tag) { print $1 }'
fi 2>/dev/null`;

/**
 * Defines `ne_kill_tree <pid...>`, which kills those processes with their sessions and descendants.
 * Each is stopped first, so that none can fork or be orphaned while the rest are being found.
 */
export const KILL_TREE = `
ne_kill_tree() {
  ne_all=" " ne_new="$*"
  [ -d /proc/self ] || for ne_pid; do kill -9 "-$ne_pid"; done
  while [ -n "$ne_new" ]; do
    kill -STOP $ne_new
    ne_all="$ne_all$ne_new " ne_new=
    for ne_stat in /proc/[0-9]*/stat; do
      read -r ne_line <"$ne_stat" || continue
      ne_pid=\${ne_line%% *}
      set -- \${ne_line##*) }
      case $ne_all in
        *" $ne_pid "*) ;;
        *" \${2:-none} "* | *" \${4:-none} "*) ne_new="$ne_new $ne_pid" ;;
      esac
    done
  done
  [ "$ne_all" = " " ] || kill -9 $ne_all
} 2>/dev/null`;
