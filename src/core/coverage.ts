export const CHANNELS = ["events", "actions", "messages", "usage", "status", "data"] as const;

export type Channel = (typeof CHANNELS)[number];

export type CoverageStatus = "complete" | "partial" | "unavailable";

export interface CoverageDeclaration {
  status: CoverageStatus;
  reason?: string;
}

/** What an agent can see of its own work. An assertion that needs more than that is unavailable, never passed. */
export type EvidenceCoverage = { [C in Channel]?: CoverageDeclaration } & {
  /** Whether a shell command's failure shows in its result. Follows `actions` unless declared. */
  shellStatus?: CoverageDeclaration;
};

/** A channel that nobody declared is `unknown`. */
export interface ChannelCoverage {
  status: CoverageStatus | "unknown";
  reason?: string;
}

export type ResolvedCoverage = Record<Channel, ChannelCoverage> & { shellStatus?: ChannelCoverage };

const complete: CoverageDeclaration = Object.freeze({ status: "complete" });

export const completeCoverage: EvidenceCoverage = Object.freeze(
  Object.fromEntries(CHANNELS.map((channel) => [channel, complete])),
);
