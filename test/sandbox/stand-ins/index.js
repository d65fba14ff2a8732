import { deltaStandIn } from "./delta.js";
import { e2bStandIn } from "./e2b.js";
import { clusterNamespace } from "./kubernetes.js";
import { vercelStandIn } from "./vercel.js";

const IMAGE = "niceeval-test:debian";
const delta = (settings) => ({
  factory: "deltaSandbox",
  start: (more) => deltaStandIn(IMAGE, { ...settings, ...more }),
});

/** Each `start` gives a service of its own, so no test can see or remove another's sandboxes. */
export const services = {
  E2B: { factory: "e2bSandbox", start: (settings) => e2bStandIn(IMAGE, settings) },
  Vercel: { factory: "vercelSandbox", start: () => vercelStandIn(IMAGE) },
  "Delta 1.0": delta({ version: "1.0.96" }),
  "Delta 1.1": delta({ version: "1.1.50" }),
  "Delta without a stream": delta({ version: "1.0.87", streams: false }),
  Kubernetes: { factory: "kubernetesSandbox", options: { image: `localhost/${IMAGE}` }, start: clusterNamespace },
};
