import type { ToolName } from "../core/events.ts";

type Aliases = Partial<Record<ToolName, string>>;

const ALIASES: Aliases = {
  shell: "bash shell command_execution local_shell execute_command run_command exec_command run_shell_command",
  file_read: "read_file read_many_files",
  file_write: "write_file create_file delete_file",
  file_edit: "edit_file patch_file apply_patch str_replace_editor",
  web_fetch: "web_fetch webfetch fetch_url http_request",
  web_search: "web_search websearch google_web_search",
  glob: "glob find_files list_files",
  grep: "grep search_files ripgrep grep_search search_file_content",
  list_dir: "list_dir list_directory",
};

/** Short names that mean a file or a subagent in a coding agent, but could mean anything in an application. */
const CODING_ALIASES: Aliases = {
  shell: "bashoutput powershell",
  file_read: "read fs_read",
  file_write: "write fs_write",
  file_edit: "edit multiedit notebookedit replace patch file_change fs_edit",
  list_dir: "ls list",
  agent_task: "task agent invoke_agent codebase_investigator spawn_agent",
};

const TOOLS = lookupOf(ALIASES);
const CODING_TOOLS = lookupOf(CODING_ALIASES);

function lookupOf(aliases: Aliases): Map<string, ToolName> {
  const entries = Object.entries(aliases) as [ToolName, string][];
  return new Map(entries.flatMap(([tool, names]) => names.split(" ").map((name) => [name, tool] as const)));
}

export function canonicalTool(name: string): ToolName {
  return TOOLS.get(name.toLowerCase()) ?? "unknown";
}

export function codingTool(name: string): ToolName {
  return CODING_TOOLS.get(name.toLowerCase()) ?? canonicalTool(name);
}
