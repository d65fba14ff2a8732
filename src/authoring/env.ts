/** An empty value counts as unset. */
export function getEnv(name: string): string | undefined {
  return process.env[name] || undefined;
}

export function requireEnv(name: string): string {
  const value = getEnv(name);
  if (value === undefined) throw new Error(`${name} is not set. Export it, or add it to the project's .env file.`);
  return value;
}
