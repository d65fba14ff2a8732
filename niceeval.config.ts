import { defineConfig } from "niceeval";
import { localSandbox } from "niceeval/sandbox";

export default defineConfig({
  name: "Example suite",
  sandbox: localSandbox(),
  timeoutMs: 300_000,
});
