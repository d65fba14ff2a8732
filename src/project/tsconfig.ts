import { createPathsMatcher, getTsconfig } from "get-tsconfig";

interface Tsconfig {
  raw?: string;
  pathsFor?: ((specifier: string) => string[]) | null;
}

let tsconfig: Tsconfig | undefined;

export function readTsconfig(): Tsconfig {
  if (tsconfig) return tsconfig;
  const found = getTsconfig();
  return (tsconfig = found ? { raw: JSON.stringify(found.config), pathsFor: createPathsMatcher(found) } : {});
}
