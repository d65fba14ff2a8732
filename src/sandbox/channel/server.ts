import { COMMAND_TAG, FIND_LAUNCHERS, FIND_TAGGED, KILL_TREE, quote, SYSTEM_PATH } from "../shell.ts";

/**
 * The command at the far end of a channel. The server itself arrives over stdin, so that an agent's `pkill -f` finds
 * nothing to match. The first line is skipped, as a client may leave its request's body there.
 */
export const CHANNEL_COMMAND = [
  "/bin/sh",
  "-c",
  `ne_nl='\n'; read -r ne_line; IFS= read -r ne_line; eval "$ne_line"`,
] as const;

/** Turns shell code into one line for the server. */
export function requestLine(code: string): string {
  return `eval ${quote(code).replaceAll("\n", `'"$ne_nl"'`)}\n`;
}

/** The shell reads a line byte by byte, so long code follows such a line as a payload. */
export function payloadAsCode(payload: Uint8Array): string {
  return `eval "$(head -c ${payload.length})"`;
}

export interface ServerSettings {
  workdir: string;
  /** A folder of the server's own, for the input of commands. */
  spool: string;
  /** The server has a process namespace and a `/dev` of its own, which end with it. */
  contained: boolean;
  /** A name, `uid` or `uid:gid`, made if it is a missing number. The server must be root. Default: the server's user. */
  user?: string;
  /** After this the server ends, should a broken connection never be seen to close. */
  lifetimeSeconds?: number;
}

export interface Markers {
  /** Ends a frame. */
  boundary: string;
  /** Follows a command's last output in each stream, since a child may keep the stream open. */
  done: string;
  /** Starts the tag of each of this sandbox's commands. */
  tag: string;
}

// Descriptor 3 is the channel's output. Descriptor 4 is a lock: a pipe that holds one line, which a writer takes for
// each frame.
const FRAMES = `
ne_say() {
  read -r ne_lock <&4
  printf '%s\\n%s' "$1" "$ne_boundary" >&3
  echo >&4
}
ne_fail() {
  echo "$1" >&2
  kill $$
  exit 1
}
ne_pump() {
  ne_chunk=$ne_fast/$1.$2
  while dd bs=65536 count=$ne_reads of="$ne_chunk" 2>/dev/null || ne_fail "cannot write to $ne_fast: is the disk full?"
    [ -s "$ne_chunk" ]
  do
    read -r ne_lock <&4
    { echo "$2 $1"; cat "$ne_chunk"; printf %s "$ne_boundary"; } >&3
    echo >&4
  done
}`;

const USERS = `
ne_find_user() {
  while IFS=: read -r ne_name ne_rest ne_uid ne_gid ne_rest ne_home ne_rest; do
    case \${1%%:*} in "$ne_name" | "$ne_uid")
      case $1 in *:*) ne_gid=\${1#*:} ;; esac
      return 0
    esac
  done </etc/passwd
  return 1
}
ne_set_up_user() {
  if ! ne_find_user "$1"; then
    ne_uid=\${1%%:*} ne_gid=\${1#*:} ne_home=/home/sandbox
    case $ne_uid in *[!0-9]*) ne_fail "the image has no user $1" ;; esac
    echo "sandbox:x:$ne_uid:$ne_gid::$ne_home:/bin/sh" >>/etc/passwd
    grep -q ":$ne_gid:" /etc/group || echo "sandbox:x:$ne_gid:" >>/etc/group
  fi
  for ne_folder in "$ne_home" "$ne_workdir"; do
    [ -d "$ne_folder" ] || { mkdir -p "$ne_folder" && chown "$ne_uid:$ne_gid" "$ne_folder"; } || exit 1
  done
  ne_setpriv=$(command -v setpriv) && "$ne_setpriv" --reuid 0 true 2>/dev/null || ne_setpriv= ne_su=$(command -v su)
  [ "$ne_uid" = 0 ] || [ -n "$ne_setpriv$ne_su" ] || ne_fail "the image needs setpriv or su to run commands as $1"
}
ne_become() {
  ne_uid=0
  if [ -n "$1" ]; then
    ne_find_user "$1" || { echo "no such user: $1" >&2; exit 126; }
    export HOME="$ne_home" USER="$ne_name" LOGNAME="$ne_name"
  fi
  if [ "$ne_uid" != 0 ]; then
    # Root made these pipes, and the command may open them again as /dev/stdout and /dev/stderr.
    chmod 666 /proc/self/fd/1 /proc/self/fd/2
    [ -n "$ne_npm_prefix" ] && export npm_config_prefix="$HOME/$ne_npm_prefix" && ne_path=$ne_path:$npm_config_prefix/bin
  fi
  PATH=$ne_path
}
ne_exec() {
  [ "$ne_uid" = 0 ] && exec $ne_launch "$@"
  [ -n "$ne_setpriv" ] && exec $ne_launch "$ne_setpriv" --reuid "$ne_uid" --regid "$ne_gid" --init-groups -- "$@"
  exec $ne_launch "$ne_su" -p -s /bin/sh -c 'exec "$0" "$@"' -- "$ne_name" "$@"
}`;

// ne_run <id> <live | binary> <bytes of stdin> <user> <code>; ne_kill <id> <pid> <user>
const COMMANDS = `
ne_run() {
  ne_input=/dev/null ne_live=
  # A frame for each read keeps output live. Many reads to a frame move bytes several times faster.
  if [ "$2" = live ]; then ne_live=yes ne_reads=1 ne_launch="$ne_signals $ne_setsid"; else ne_reads=64 ne_launch=$ne_setsid; fi
  if [ "$3" != 0 ]; then
    ne_input=$ne_spool/$1.in
    [ -d "$ne_spool" ] || mkdir -p -m 700 "$ne_spool"
    head -c "$3" >"$ne_input" || ne_fail "cannot write to $ne_spool: is the disk full?"
  fi
  {
    { ne_watch "$@" | ne_pump "$1" out; } 6>&1 | ne_pump "$1" err
    ne_say "closed $1"
    rm -f "$ne_fast/$1".* "$ne_spool/$1.in"
  } </dev/null &
}
ne_watch() {
  [ -n "$ne_setsid" ] || set -m
  # The command waits for this lock too. If it killed its watcher in mid-frame, the lock would never be released.
  read -r ne_lock <&4
  (
    read -r ne_lock <&4
    echo >&4
    exec 4>&-
    trap - INT QUIT
    ne_become "$4"
    export ${COMMAND_TAG}="$ne_tag$1-"
    eval "$5"
  ) <"$ne_input" 2>&6 3>&- 6>&- &
  echo $! >"$ne_fast/$1.pid"
  printf 'started %s %s\\n%s' "$1" $! "$ne_boundary" >&3
  echo >&4
  wait $! 2>/dev/null
  ne_code=$?
  true 2>/dev/null >"$ne_fast/$1.pid" >"$ne_input"
  ne_say "exit $1 $ne_code"
  [ -z "$ne_live" ] || { printf %s "$ne_done"; printf %s "$ne_done" >&6; }
}
ne_tagged() {
  ne_become "$2" 2>/dev/null
  ${SYSTEM_PATH}
  ne_exec /bin/sh -c ${quote(FIND_TAGGED)} sh "$ne_tag$1"
}
ne_kill() {
  {
    set -- "$2" $(ne_tagged "$1-" "$3" 2>&1 | grep -x '[0-9]*')
    # So that the command is not killed while it holds the lock.
    read -r ne_lock <&4
    ne_kill_tree "$@"
    echo >&4
  } </dev/null &
}
ne_sweep() {
  [ -n "$ne_contained" ] || ne_kill_tree $(cat "$ne_fast"/*.pid 2>/dev/null; ne_tagged "" "")
}`;

// The first process only waits, so it reaps orphans and notices when the process that serves requests ends.
const MAIN = `
umask 022
ne_path=$PATH ne_fast=$ne_spool ne_npm_prefix=
${SYSTEM_PATH}
[ -n "$ne_contained" ] && [ -w /dev ] && ne_fast=/dev/.niceeval
[ -n "$npm_config_prefix$NPM_CONFIG_PREFIX" ] || ne_npm_prefix=.npm-global
${FIND_LAUNCHERS}
ne_launch=$ne_setsid
[ -z "$ne_user" ] || ne_set_up_user "$ne_user"
mkdir -p -m 700 "$ne_fast" && mkfifo "$ne_fast/$ne_tag" || exit 1
exec 3>&1 4<>"$ne_fast/$ne_tag" 5<&0 >/dev/null
echo >&4
trap : TERM
{
  ne_say ready
  while IFS= read -r ne_line; do eval "$ne_line"; jobs; done
  # A command that is only just starting has neither a pid file nor its tag.
  jobs; jobs -p 2>/dev/null >"$ne_fast/jobs.pid"
  ne_sweep
  exit 0
} <&5 5<&- &
ne_server=$!
[ -z "$ne_lifetime" ] || { sleep "$ne_lifetime" && ne_fail "its lifetime of $ne_lifetime s is over"; } &
wait $ne_server || { kill $ne_server 2>/dev/null; ne_sweep; exit 1; }`;

/** The server: POSIX shell that runs commands side by side, and sends their output back in frames. */
export function serverScript(settings: ServerSettings, markers: Markers): string {
  const variables = {
    ...markers,
    workdir: settings.workdir,
    spool: settings.spool,
    contained: settings.contained ? "yes" : "",
    user: settings.user ?? "",
    lifetime: String(settings.lifetimeSeconds ?? ""),
  };
  const assignments = Object.entries(variables).map(([name, value]) => `ne_${name}=${quote(value)}`);
  return [...assignments, KILL_TREE, FRAMES, USERS, COMMANDS, MAIN].join("\n");
}

/** A script that runs its arguments as the server would, outside any channel. An empty user is the script's own. */
export function asUser(user: string, workdir: string): string {
  return `${USERS}
ne_user=${quote(user)} ne_workdir=${quote(workdir)} ne_path=$PATH ne_npm_prefix=.npm-global
[ -z "$ne_user" ] || ne_set_up_user "$ne_user"
ne_become "$ne_user"; cd "$ne_workdir" && ne_exec "$@"`;
}
