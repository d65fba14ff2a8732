import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type Docker from "dockerode";
import { UsageError } from "../../../core/errors.ts";
import { sha256 } from "../../../core/hash.ts";
import { registerSecret } from "../../../core/redact.ts";
import { fieldsOf, parseJson, stringOf, type Fields } from "../../../core/wire.ts";
import { runProgram } from "./cli.ts";

// Reads the settings of the `docker` CLI: which engine it talks to, and what `docker login` has stored.

export interface Endpoint {
  /** Such as `unix:///var/run/docker.sock`. */
  address: string;
  /** Set when a context chose it. Otherwise the client reads `DOCKER_HOST` and its companions by itself. */
  context?: { name: string; options: Docker.DockerOptions };
}

const DOCKER_HUB = "https://index.docker.io/v1/";

const configPath = (...names: string[]): string =>
  join(process.env.DOCKER_CONFIG || join(homedir(), ".docker"), ...names);

const readIfThere = (path: string): string | undefined => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

const readJson = (path: string): Fields => fieldsOf(parseJson(readIfThere(path) ?? "{}"));

export function findEndpoint(): Endpoint {
  const { DOCKER_HOST: host, DOCKER_CONTEXT: chosen } = process.env;
  const name = host ? undefined : chosen || stringOf(readJson(configPath("config.json")).currentContext);
  if (!name || name === "default") return { address: host || "unix:///var/run/docker.sock" };
  const { Endpoints: endpoints } = readJson(configPath("contexts/meta", sha256(name), "meta.json"));
  const address = stringOf(fieldsOf(fieldsOf(endpoints).docker).Host);
  if (address) return { address, context: { name, options: optionsFor(address, name) } };
  throw new UsageError(`there is no Docker context "${name}"`, "`docker context ls` lists those that you have.");
}

function optionsFor(address: string, context: string): Docker.DockerOptions {
  const [, socketPath] = /^(?:unix|npipe):\/\/(.*)/.exec(address) ?? [];
  if (socketPath) return { socketPath };
  const { protocol, hostname: host, port, username } = new URL(address);
  if (protocol === "ssh:")
    return { protocol: "ssh", host, port: port || 22, username, sshOptions: { agent: process.env.SSH_AUTH_SOCK } };
  const [ca, cert, key] = ["ca", "cert", "key"].map((name) =>
    readIfThere(configPath("contexts/tls", sha256(context), "docker", `${name}.pem`)),
  );
  const isSecure = Boolean(ca ?? cert);
  return { protocol: isSecure ? "https" : "http", host, port: port || (isSecure ? 2376 : 2375), ca, cert, key };
}

export type Login = { serveraddress: string } & ({ username: string; password: string } | { identitytoken: string });

/** The login for the registry that holds an image, and for no other. */
export function loginFor(image: string): Promise<Login | undefined> {
  const [first = "", second] = image.split("/");
  const isHost = second !== undefined && (/[.:]/.test(first) || first === "localhost");
  return loginAt(isHost && !/^(index\.)?docker\.io$/.test(first) ? first : DOCKER_HUB);
}

/** Every login, by registry. The classic builder takes them all, and the engine sends each only to its own registry. */
export async function allLogins(): Promise<Record<string, Login>> {
  const { auths, credHelpers } = readJson(configPath("config.json"));
  const servers = Object.keys({ ...fieldsOf(auths), ...fieldsOf(credHelpers), ...authsOfVariable() });
  const logins = await Promise.all(servers.map(loginAt));
  return Object.fromEntries(logins.flatMap((login) => (login ? [[login.serveraddress, login]] : [])));
}

const authsOfVariable = (): Fields => fieldsOf(fieldsOf(parseJson(process.env.DOCKER_AUTH_CONFIG ?? "")).auths);

async function loginAt(server: string): Promise<Login | undefined> {
  const { auths, credHelpers, credsStore } = readJson(configPath("config.json"));
  const helper = stringOf(fieldsOf(credHelpers)[server]) ?? stringOf(credsStore);
  return (
    storedLogin(authsOfVariable(), server) ??
    (helper ? await helperLogin(helper, server) : storedLogin(fieldsOf(auths), server))
  );
}

function storedLogin(auths: Fields, server: string): Login | undefined {
  const hostOf = (address: string): string => address.replace(/^https?:\/\/|\/.*/g, "");
  const entry = fieldsOf(Object.entries(auths).find(([key]) => hostOf(key) === hostOf(server))?.[1]);
  if (stringOf(entry.identitytoken)) return loginOf(server, "<token>", stringOf(entry.identitytoken));
  const [user, password] = Buffer.from(stringOf(entry.auth) ?? "", "base64")
    .toString()
    .split(/:(.*)/s);
  return loginOf(server, user, password);
}

/** A helper that has no login for the server fails, and the pull is then anonymous. */
async function helperLogin(helper: string, server: string): Promise<Login | undefined> {
  const { stdout } = await runProgram(`docker-credential-${helper}`, ["get"], { stdin: server });
  const { Username: user, Secret: secret } = fieldsOf(parseJson(stdout));
  return loginOf(server, stringOf(user), stringOf(secret));
}

function loginOf(serveraddress: string, username: string | undefined, secret: string | undefined): Login | undefined {
  if (!username || !secret) return undefined;
  registerSecret(secret);
  return { serveraddress, ...(username === "<token>" ? { identitytoken: secret } : { username, password: secret }) };
}
