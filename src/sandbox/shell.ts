/** One word of a POSIX shell, whatever the text holds. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

export function words(texts: readonly string[]): string {
  return texts.map(quote).join(" ");
}

/** Our scripts use the system's programs, not ones of the same name in a folder that the agent can write. */
export const SYSTEM_PATH = "PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH";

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
