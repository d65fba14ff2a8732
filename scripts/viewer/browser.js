// Browsers and a running viewer, for the screenshots, the benchmark and the tests.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const cli = join(import.meta.dirname, "../../bin/niceeval.js");

const onPath = (program) =>
  process.env.PATH.split(delimiter)
    .map((dir) => join(dir, program))
    .find(existsSync);

export const chromiumPath = process.env.NICEEVAL_TEST_CHROMIUM ?? onPath("chromium");
export const firefoxPath = process.env.NICEEVAL_TEST_FIREFOX ?? onPath("firefox-esr");

export function launchChromium() {
  if (!chromiumPath) throw new Error("chromium is not on the PATH: run .ci/browser.sh, or set NICEEVAL_TEST_CHROMIUM");
  return chromium.launch({ executablePath: chromiumPath, args: ["--disable-quic", "--disable-gpu"] });
}

/** Playwright drives only its own build of Firefox. Puppeteer's profile turns off updates and telemetry, and with no DNS it can name no host. */
export async function launchFirefox() {
  const { launch } = await import("puppeteer-core");
  return launch({
    browser: "firefox",
    executablePath: firefoxPath,
    defaultViewport: { width: 1280, height: 800 },
    timeout: 90_000,
    extraPrefsFirefox: {
      "network.connectivity-service.enabled": false,
      "network.captive-portal-service.enabled": false,
      "network.dns.disabled": true,
    },
  });
}

/** Resolves once `niceeval view` has printed its address. */
export function startViewer(cwd, args = [], env = {}) {
  const child = spawn(process.execPath, [cli, "view", "--no-open", ...args], { cwd, env });
  let output = "";
  return new Promise((resolve, reject) => {
    child.stderr.on("data", (chunk) => (output += chunk));
    child.stdout.on("data", (chunk) => {
      const url = /http:\S+/.exec(chunk)?.[0];
      if (url) resolve({ url, stop: () => void child.kill() });
    });
    child.on("close", (code) => reject(new Error(`niceeval view exited ${code}:\n${output}`)));
  });
}
