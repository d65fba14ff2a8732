// An experiment with another model or flags, from the command line. Its id says all, so any command can name it.
import { compareText, type JsonValue } from "../core/json.ts";
import { parseJson } from "../core/wire.ts";
import type { LoadedExperiment } from "./load.ts";

export interface Variant {
  model?: string;
  flags?: Record<string, JsonValue>;
}

/** `3` and `true` are a number and a boolean, and what is not JSON is text. */
export function parseFlagValue(text: string): JsonValue {
  const parsed = parseJson(text);
  return parsed === undefined ? text : parsed;
}

/** Applies the variant in the experiment's name, and then the one from `--model` and `--flag`. */
export function withVariants(experiment: LoadedExperiment, named?: Variant, given?: Variant): LoadedExperiment {
  if (!named && !given) return experiment;
  const { id, file, definition } = experiment;
  const [model, flags] = [given?.model ?? named?.model, { ...named?.flags, ...given?.flags }];
  return {
    id: id + suffixOf({ model, flags }),
    file,
    definition: { ...definition, model: model ?? definition.model, flags: { ...definition.flags, ...flags } },
  };
}

/** `claude@model=m` is the experiment `claude` with the model `m`. */
export function splitVariant(name: string): { base: string; variant?: Variant } {
  const [, base = name, suffix] = /^(.*?)((?:@[^@/=]+=[^@/]*)+)$/s.exec(name) ?? [];
  if (!suffix) return { base };
  const pairs = suffix
    .split("@")
    .slice(1)
    .map((pair) => pair.split(/=(.*)/s));
  const model = pairs.find(([key]) => key === "model")?.[1];
  const flags = pairs.flatMap(([key = "", value = ""]) =>
    key === "model" ? [] : [[unescape(key), parseFlagValue(unescape(value))]],
  );
  return {
    base,
    variant: { model: model && unescape(model), ...(flags.length > 0 && { flags: Object.fromEntries(flags) }) },
  };
}

function suffixOf({ model, flags = {} }: Variant): string {
  const pairs = Object.entries(flags)
    .sort(([a], [b]) => compareText(a, b))
    .map(([key, value]) => {
      const text = typeof value === "string" && parseFlagValue(value) === value ? value : JSON.stringify(value);
      // A flag may be named `model` too.
      return `@${key === "model" ? "%6Dodel" : escape(key)}=${escape(text)}`;
    });
  return (model === undefined ? "" : `@model=${escape(model)}`) + pairs.join("");
}

/** A slash would start another segment of the id, and a comma or a space another name. */
const escape = (text: string): string => text.replace(/[%@=/\\,\s\p{Cc}]/gu, encodeURIComponent);

const unescape = (text: string): string =>
  new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? text;
