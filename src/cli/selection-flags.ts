import { messageOf, UsageError } from "../core/errors.ts";
import type { Filters } from "../project/filter.ts";
import { parseFlagValue, type Variant } from "../project/variant.ts";
import { commaList, numberFlag, textFlag } from "./flags.ts";

const GROUP = { group: "Choosing evals:" };

export const filterFlags = {
  tag: { ...textFlag("Only evals with this tag"), ...GROUP },
  tags: { ...textFlag("Evals with any of these tags, and none of those after a !, as in a,b,!slow"), ...GROUP },
  grep: { ...textFlag("Evals whose id or description matches this regular expression"), ...GROUP },
  failed: { type: "boolean", describe: "Evals whose latest attempts did not all pass", ...GROUP },
  sample: { ...numberFlag("sample", "This many evals, picked at random"), ...GROUP },
  seed: { ...textFlag("Picks another sample. The same seed picks the same evals"), ...GROUP },
  limit: { ...numberFlag("limit", "Only the first n evals"), ...GROUP },
} as const;

export function filtersOf(args: Omit<Filters, "tags"> & { tags?: string }): Filters {
  const { tag, grep, failed, sample, seed, limit } = args;
  const tags = args.tags === undefined ? undefined : commaList(args.tags);
  if (tags?.some((each) => each === "" || each === "!"))
    throw new UsageError(`--tags is "${args.tags}", which holds an empty tag`, "Write it as in --tags 'a,b,!slow'.");
  if (seed !== undefined && sample === undefined)
    throw new UsageError("--seed needs --sample", "Add one such as --sample 20.");
  try {
    RegExp(grep ?? "");
  } catch (error) {
    throw new UsageError(
      `--grep: ${messageOf(error)}`,
      "Put a backslash before a character such as ( or * to match it.",
    );
  }
  return { tag, tags, grep, failed, sample, seed, limit };
}

/** The flags that give these filters again. */
export function filterWords({ tag, tags, grep, sample, seed, limit }: Filters): string[] {
  const given = Object.entries({ tag, tags: tags?.join(","), grep, sample, seed, limit });
  return given.flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, String(value)]));
}

export const variantFlags = {
  model: textFlag("Try this model. The results go under an id such as claude@model=m"),
  flag: {
    type: "string",
    requiresArg: true,
    describe: "Try a value for one of the experiment's flags, as in key=value. May be repeated",
    coerce: (given: string | string[]) => Object.fromEntries([given].flat().map(toFlag)),
  },
} as const;

export function variantOf({ model, flag: flags }: { model?: string; flag?: Variant["flags"] }): Variant | undefined {
  return model === undefined && !flags ? undefined : { model, flags };
}

function toFlag(text: string): [string, ReturnType<typeof parseFlagValue>] {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined)
    throw new UsageError(`--flag is "${text}", and must be a key and a value, such as --flag retrieval=off`);
  return [key, parseFlagValue(value)];
}
