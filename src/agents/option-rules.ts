import { isRecord } from "../core/json.ts";
import { fieldsOf, type Fields } from "../core/wire.ts";
import { anyText, anyTexts, boolean, callable, isHttpUrl, oneOf, text, variables, type Rule } from "../core/rules.ts";

function listOf(example: string, accepts: (item: Fields) => boolean): Rule {
  return {
    expected: `a list such as [${example}]`,
    accepts: (value) => Array.isArray(value) && value.every((item) => accepts(fieldsOf(item))),
  };
}

export const httpUrl: Rule = {
  expected: "a URL that starts with http:// or https://, and holds no login",
  accepts: (value) => typeof value === "string" && isHttpUrl(value) && !new URL(value).username,
};
export const toolSet: Rule = {
  expected: "an object such as { weather: { parameters, execute } }",
  accepts: (value) => isRecord(value) && Object.values(value).every((tool) => callable.accepts(fieldsOf(tool).execute)),
};

const STDIO_SERVER = '{ name: "docs", command: "node", args: ["server.js"] }';

const isStdioServer = ({ name, command, args = [], env = {}, ...rest }: Fields): boolean =>
  text.accepts(name) && text.accepts(command) && anyTexts.accepts(args) && variables.accepts(env) && !("url" in rest);

const isServerByUrl = ({ name, url, type = "http", headers = {}, ...rest }: Fields): boolean =>
  text.accepts(name) &&
  httpUrl.accepts(url) &&
  oneOf("http", "sse").accepts(type) &&
  variables.accepts(headers) &&
  Object.keys(rest).length === 0;

export const stdioServers = listOf(STDIO_SERVER, isStdioServer);

export const mcpServers = listOf(
  `${STDIO_SERVER}, { name: "search", url: "https://example.com/mcp", headers: { Authorization: "Bearer …" } }`,
  (server) => isStdioServer(server) || isServerByUrl(server),
);

export const pythonPlugins = listOf('{ package: "my-plugin" }', (plugin) => text.accepts(plugin.package));

export const skills = listOf(
  '{ kind: "local", path: "skills/review" }, { kind: "repo", source: "owner/repo" }',
  (skill) => (skill.kind === "local" ? text.accepts(skill.path) : skill.kind === "repo" && text.accepts(skill.source)),
);

export const plugins = listOf('{ name: "lint", marketplace: { name: "tools", source: "owner/repo" } }', (plugin) =>
  [plugin.name, fieldsOf(plugin.marketplace).name, fieldsOf(plugin.marketplace).source].every((each) =>
    text.accepts(each),
  ),
);

export const identity = { name: text, version: text };

export const codingOptions = {
  apiKey: anyText,
  baseUrl: anyText,
  version: text,
  mcpServers,
  skills,
  configFile: text,
  env: variables,
  tracing: boolean,
};
