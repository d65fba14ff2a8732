/** The line by which each test runner reports a failed test, with its name. */
const FAILURES = [
  /^\s*not ok \d+(?: -)? (?!.*# TODO)(.+)$/, // TAP
  /^\s*[✖×✕] (?!failing tests:)(.+?)(?: \(?[\d.]+ ?m?s\)?)?$/, // node --test, vitest, Jest
  /^\s*FAIL +(.+ > .+)$/, // vitest
  /^\s*● (?!Console$)(.+)$/, // Jest
  /^(?:FAILED|ERROR) (\S+::\S+)/, // pytest
  /^(?:FAIL|ERROR): (\w+ \(.+\))$/, // unittest
  /^\s*--- FAIL: (\S+)/, // go test
  /^test (\S+) \.\.\. FAILED$/, // cargo test
];

const MAX_LINE = 1000;

/** The first test that a command's output reports as failed, and the offset of that line. */
export function firstFailedTest(output: string): { name: string; at: number } | undefined {
  for (const { 0: line, index: at } of output.matchAll(/^.+$/gm)) {
    if (line.length > MAX_LINE) continue;
    for (const pattern of FAILURES) {
      const name = pattern.exec(line)?.[1];
      if (name) return { name, at };
    }
  }
  return undefined;
}
