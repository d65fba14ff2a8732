import { createHash, randomUUID } from "node:crypto";
import { completeCoverage } from "../../core/coverage.ts";
import { UsageError } from "../../core/errors.ts";
import type { Feedback } from "../../core/feedback.ts";
import { shortHash } from "../../core/hash.ts";
import { anyText, text } from "../../core/rules.ts";
import { BubTranscript } from "../../o11y/transcripts/bub.ts";
import { checkOptions } from "../../sandbox/providers/options.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Agent, AgentTracing } from "../agent.ts";
import { codingOptions, pythonPlugins } from "../option-rules.ts";
import { withoutLogin } from "../secrets.ts";
import { mustRun } from "../workspace.ts";
import { BUB_VERSION, bubInstallSteps, bubRequirements, hasRequirements, OWN_BUB } from "./bub-install.ts";
import { flag, type CodingAgentConfig } from "./cli.ts";
import { codingAgent } from "./coding-agent.ts";
import { apiKeyIn, type SignIn } from "./credentials.ts";

export interface PythonPluginSpec {
  /** A requirement as pip takes it: a name, perhaps with a version, or a git URL. */
  package: string;
}

export interface BubConfig extends Pick<CodingAgentConfig, "apiKey" | "skills" | "env"> {
  /** The address of a server for chat completions. Default: BUB_API_BASE. */
  apiBase?: string;
  /** What to install from PyPI. */
  version?: string;
  pythonPlugins?: PythonPluginSpec[];
  /** Where to install bub-tapestore-otel from. Without it there is no trace. Default: NICEEVAL_BUB_OTEL_PLUGIN. */
  otelPlugin?: string;
}

const SIGN_IN: SignIn = {
  ...apiKeyIn(["BUB_API_KEY"], "BUB_API_BASE"),
  check({ baseUrl }) {
    if (!baseUrl) throw new UsageError("bub has no address for its model", "Set BUB_API_BASE, or pass apiBase.");
  },
};

const TRACING: AgentTracing = {
  protocol: "http/protobuf",
  env: (endpoint) => ({ BUB_TAPESTORE_OTEL_ENABLED: "true", OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: endpoint }),
};

export function bubAgent(config: BubConfig = {}): Agent {
  const { apiKey, skills, env, version } = codingOptions;
  checkOptions("bubAgent", config, { apiKey, apiBase: anyText, skills, pythonPlugins, version, otelPlugin: text, env });
  const { apiBase, pythonPlugins: plugins = [], otelPlugin = process.env.NICEEVAL_BUB_OTEL_PLUGIN, ...rest } = config;
  const requirements = bubRequirements([...plugins.map((plugin) => plugin.package), otelPlugin ?? ""], config.version);
  const shown = requirements.map(requirementWithoutLogin);
  const isPlain = shown.join() === `bub==${BUB_VERSION}`;
  const requested = config.version ?? BUB_VERSION;
  const agent = codingAgent(
    {
      name: "bub",
      command: "bub",
      release: { package: "bub", version: BUB_VERSION },
      coverage: completeCoverage,
      skillsDir: ".agents/skills",
      accepts: ["skills"],
      signIns: () => [SIGN_IN],
      async install(sandbox, feedback) {
        const isOurs = await ensureBub(sandbox, requirements, isPlain && !config.version, feedback);
        return isOurs && shown[0] === `bub==${requested}` ? requested : "unknown";
      },
      pythonPlugins: shown.length > 1 ? shown.slice(1).map((name) => ({ package: name })) : undefined,
      invoke(ctx, credentials) {
        ctx.session.capture(randomUUID());
        return {
          args: ["--workspace", ctx.sandbox.workdir, "run", ...flag("--session-id", ctx.session.id)],
          env: { ...credentials.env, ...(ctx.model && { BUB_MODEL: `openai:${ctx.model}` }) },
          driver: driverFor(ctx.session.id ?? ""),
          transcript: new BubTranscript(),
        };
      },
      tracing: otelPlugin ? TRACING : undefined,
    },
    { ...rest, baseUrl: apiBase },
  );
  // The version names the cached install, and enters the fingerprint.
  return isPlain ? agent : { ...agent, version: `${requested}+${shortHash(JSON.stringify(shown))}` };
}

/** As in `plugin @ git+https://token@host/repo`. */
function requirementWithoutLogin(requirement: string): string {
  return requirement.replace(/https?:\/\/\S+/, withoutLogin);
}

/** Resolves to false if the sandbox's own bub is used. */
async function ensureBub(
  sandbox: Sandbox,
  requirements: [string, ...string[]],
  acceptsAnyVersion: boolean,
  feedback: Feedback,
): Promise<boolean> {
  const holds = async (script: string): Promise<boolean> => (await sandbox.runShell(script)).exitCode === 0;
  if (await holds(hasRequirements(requirements))) return true;
  if (acceptsAnyVersion && (await holds(`[ -x "${OWN_BUB}" ] || command -v bub`))) return false;
  feedback.progress({ message: "installing bub" });
  for (const step of bubInstallSteps(requirements)) await mustRun(sandbox, "install bub", step);
  return true;
}

/** bub takes its prompt as an argument, and adds to one tape for the whole session. This prints each line that it adds. */
function driverFor(sessionId: string): string {
  const hash = createHash("md5").update(sessionId).digest("hex").slice(0, 16);
  return `export BUB_HOME="\${BUB_HOME:-$HOME/.bub}"
[ ! -x "${OWN_BUB}" ] || { shift; set -- "${OWN_BUB}" "$@"; }
tape() { cat "$BUB_HOME"/tapes/*__${hash}.jsonl 2>/dev/null; }
print_new() {
  total=$(($(tape | wc -l)))
  [ $total -le $seen ] || tape | sed -n "$((seen + 1)),\${total}p"
  seen=$total
}
seen=$(($(tape | wc -l)))
prompt=$(cat; echo .)
"$@" -- "\${prompt%.}" >&2 &
while kill -0 $! 2>/dev/null; do print_new; sleep 0.3; done
wait $!; code=$?
tape | sed -n "$((seen + 1)),\\$p"
exit $code`;
}
