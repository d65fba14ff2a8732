import { readFileSync } from "node:fs";
import { memoized } from "../../core/collections.ts";
import { codeOf, UsageError } from "../../core/errors.ts";
import { registerSecretHeaders, registerSecretsIn } from "../../core/redact.ts";
import { fieldsOf, parseJson, stringOf } from "../../core/wire.ts";
import { isRecord } from "../../core/json.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { mustRun } from "../workspace.ts";

const REMEDY =
  "GOOGLE_APPLICATION_CREDENTIALS must name a JSON file of Google credentials, such as a service account's key.";

/** Read once, in the preflight, so that the file is no input of any attempt. Registers its secrets. */
export const readGoogleCredentials = memoized((path: string): string => {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new UsageError(`cannot read the file of Google credentials (${codeOf(error)})`, REMEDY);
  }
  const credentials = parseJson(text);
  if (!stringOf(fieldsOf(credentials).type))
    throw new UsageError("the file of Google credentials holds something else", REMEDY);
  registerSecretsBelow(credentials);
  return text;
});

/** Such as `private_key`, `refresh_token`, and the headers with which a token is fetched. */
function registerSecretsBelow(value: unknown): void {
  for (const [name, member] of Object.entries(fieldsOf(value))) {
    if (isRecord(member)) registerSecretsBelow(member);
    else if (typeof member !== "string" || /_(uri|field_name)$/.test(name)) continue;
    else if (/^authorization$/i.test(name)) registerSecretHeaders({ [name]: member });
    else registerSecretsIn({ [name]: member });
  }
}

/** Resolves to where the copy is. */
export function copyGoogleCredentials(sandbox: Sandbox, path: string): Promise<string> {
  const script = `file=~/.niceeval/google-credentials.json
mkdir -p "\${file%/*}" && (umask 077 && cat > "$file") && printf %s "$file"`;
  return mustRun(sandbox, "copy the Google credentials", script, { stdin: readGoogleCredentials(path) });
}
