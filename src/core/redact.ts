import { unescape } from "node:querystring";
import { isRecord } from "./json.ts";

const REDACTED = "[redacted]";

/** Shorter values, such as `true` or a port, would match ordinary text. */
const MIN_SECRET_LENGTH = 8;
/** Of one line of a longer secret. */
const MIN_LINE_LENGTH = 16;
const KEY_LIKE_NAME =
  /((^|_)(KEY|CREDENTIALS?|AUTH|PAT)|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE)\d*(_|$)|_(PASS|PWD)\d*$/i;
const NAMES_SOMETHING_ELSE = /_(PATH|FILE|DIR|SOCK|URL|HOST|NAME|ENV|TYPE|MODE|METHOD)$|^GIT_CONFIG_KEY_/i;
const LOGIN_IN_URL = /^[a-z][\w+.:-]{0,30}:\/\/([^\s/:@]*):([^\s/]+)@/i;
/** The escape character, also as JSON, JSON within JSON, Node and shells write it. */
const ESCAPE = String.raw`(?:\x1b|\\{1,2}(?:u001[bB]|x1[bB]|033|e))`;
/** Colours and other controls, the reset of `tput sgr0`, and a terminal's links. No part can hold the start of another code. */
const TERMINAL_CODE = new RegExp(
  String.raw`${ESCAPE}(?:\[[0-?]*[@-~]|\(B|\]8;[^\x07\x1b\\]*(?:\x07|\\{1,2}u0007|\x1b\\|${ESCAPE}\\{2}))`,
  "g",
);

const registered: string[] = [];
const spellings = new Set<string>();
const listeners = new Set<(secret: string) => void>();
let pattern: RegExp | undefined;

/** From now on the value is removed from all that this process stores or prints. */
export function registerSecret(value: string | undefined): void {
  const secret = value?.trim() ?? "";
  if (secret.length < MIN_SECRET_LENGTH || spellings.has(secret)) return;
  registered.push(secret);
  for (const spelling of spellingsOf(secret)) spellings.add(spelling);
  const longestFirst = [...spellings].sort((a, b) => b.length - a.length);
  pattern = new RegExp(longestFirst.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  for (const listener of listeners) listener(secret);
}

/** For another process that has to remove them too. */
export function registeredSecrets(): string[] {
  return [...registered];
}

/** Whether the whole value is a registered secret, in any spelling that is redacted. */
export function isSecret(value: string | undefined): boolean {
  return value !== undefined && spellings.has(value.trim());
}

/** Whether a variable of this name holds a secret. */
export function isKeyLike(name: string): boolean {
  return KEY_LIKE_NAME.test(name) && !NAMES_SOMETHING_ELSE.test(name);
}

/** Registers the values of key-like variables, and the passwords in URLs. */
export function registerSecretsIn(env: Readonly<Record<string, string | undefined>>): void {
  for (const [name, value] of Object.entries(env)) {
    if (isKeyLike(name)) registerSecret(value);
    const [, user, password] = LOGIN_IN_URL.exec(value ?? "") ?? [];
    // As in postgres:postgres, it would be a default and a common word.
    if (password && password !== user) [password, unescape(password)].forEach(registerSecret);
  }
}

/** Of a variable, a header, a flag, a URL's parameter or a field. */
export function namesCredential(name: string): boolean {
  return /(authorization|cookie)$/i.test(name) || isKeyLike(name.replace(/(?<=[a-z])(?=[A-Z])|-/g, "_"));
}

/** Registers the values of headers such as `Authorization` and `X-Api-Key`, without a scheme such as `Bearer`. */
export function registerSecretHeaders(headers: Record<string, string> = {}): void {
  for (const [name, value] of Object.entries(headers)) {
    registerSecretsIn({ [name.replace(/orization$/i, "").replaceAll("-", "_")]: value?.split(" ").at(-1) });
  }
}

export function onSecret(listener: (secret: string) => void): void {
  listeners.add(listener);
}

function spellingsOf(secret: string): string[] {
  const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  const escaped = inJson(secret);
  const asLatin1 = Buffer.from(secret).toString("latin1");
  const inUrl = encodeURIComponent(Buffer.from(secret).toString());
  return [secret, escaped, inJson(escaped), escaped.replaceAll("/", "\\/"), inUrl, asLatin1, ...asNodePrints(secret)];
}

/** `console.log` and `assert` escape quotes in their own way, and print a long text line by line. */
function asNodePrints(secret: string): string[] {
  const lines = secret.split("\n").map((line) => line.trim());
  const telling = lines.filter((line) => line.length >= MIN_LINE_LENGTH && !line.startsWith("-----"));
  return [secret, ...telling].flatMap((text) => [text, text.replace(/['\\]/g, "\\$&"), text.replaceAll("\\", "\\\\")]);
}

/** Redact before cutting text short, or half a secret is left. */
export function redact(text: string): string {
  if (!pattern || text.length < MIN_SECRET_LENGTH) return text;
  return redactAcrossCodes(text, pattern).replace(pattern, REDACTED);
}

/** `grep --color` puts codes within a secret. They are kept, after the mark, so that a colour still ends. */
function redactAcrossCodes(text: string, secrets: RegExp): string {
  const visible = text.replace(TERMINAL_CODE, "");
  if (visible.length === text.length) return text;
  const codes = text.matchAll(TERMINAL_CODE);
  let code = codes.next().value;
  /** The length of the codes that have been passed. */
  let hidden = 0;
  const passCodesUpTo = (visibleIndex: number): string => {
    let passed = "";
    for (; code && code.index - hidden <= visibleIndex; code = codes.next().value) {
      passed += code[0];
      hidden += code[0].length;
    }
    return passed;
  };
  let [clean, copied] = ["", 0];
  for (const { index, 0: secret } of visible.matchAll(secrets)) {
    passCodesUpTo(index);
    clean += text.slice(copied, index + hidden) + REDACTED + passCodesUpTo(index + secret.length - 1);
    copied = index + secret.length + hidden;
  }
  return clean + text.slice(copied);
}

/** Returns the same object when it holds no secret. */
export function redactBytes(bytes: Uint8Array): Uint8Array {
  if (!pattern) return bytes;
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
  const clean = redact(text);
  return clean === text ? bytes : Buffer.from(clean, "latin1");
}

/** Redacts every string and key in plain data. Returns the same object when it holds no secret. */
export function redactDeep<T>(value: T): T;
export function redactDeep(value: unknown): unknown {
  if (!pattern) return value;
  if (typeof value === "string") return redact(value);
  if (value instanceof Uint8Array) return redactBytes(value);
  if (Array.isArray(value)) {
    const items = value.map((item: unknown) => redactDeep(item));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, member]) => [redact(key), redactDeep(member)] as const);
  return entries.every(([key, member]) => key in value && member === value[key]) ? value : Object.fromEntries(entries);
}
