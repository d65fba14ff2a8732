import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { decodeFrames } from "../../src/sandbox/channel/framing.ts";
import { decodeName, encodeName } from "../../src/sandbox/names.ts";
import { CappedOutput } from "../../src/sandbox/output.ts";
import { Job } from "../../src/sandbox/remote/job.ts";
import { scratch } from "../support/project.ts";
import { seeded } from "../support/random.ts";
import { open } from "./support.ts";

function cutUp(random, bytes, longest) {
  const chunks = [];
  for (let at = 0; at < bytes.length;) chunks.push(bytes.subarray(at, (at += random.int(1, longest))));
  return chunks;
}

test("frames survive any chunking, and bodies that nearly hold the boundary", () => {
  const boundary = Buffer.from("\x1e0123456789");
  for (let seed = 0; seed < 300; seed++) {
    const random = seeded(seed);
    const piece = () =>
      random.pick([
        boundary.subarray(0, random.int(1, 10)),
        Buffer.from("\nout 1\n"),
        Buffer.of(random.int(128, 255), 0),
      ]);
    const frames = random.list(1, 8, (id) => ({
      words: ["out", `${id}`],
      body: Buffer.concat(random.list(0, 6, piece)),
    }));
    const wire = Buffer.concat(
      frames.flatMap(({ words, body }) => [Buffer.from(`${words.join(" ")}\n`), body, boundary]),
    );
    const seen = [];
    const decode = decodeFrames(boundary, {
      header: (words) => seen.push({ words, body: Buffer.alloc(0) }),
      body: (bytes) => (seen.at(-1).body = Buffer.concat([seen.at(-1).body, bytes])),
    });
    for (const chunk of cutUp(random, wire, random.pick([1, 7, 200]))) decode(chunk);
    expect(seen, `seed ${seed}`).toEqual(frames);
  }
});

test("commands side by side each get their own bytes back through a real shell", async () => {
  const { instance } = await open();
  const random = seeded(1);
  const inputs = random.list(30, 30, () =>
    Buffer.from(random.list(0, random.pick([1, 5000, 150_000]), () => random.int(0, 255))),
  );
  const echo = async (stdin, index) => {
    const [out, err] = [[], []];
    const argv = ["sh", "-c", `tee /dev/stderr; exit ${index}`];
    const listeners = { onStdout: (chunk) => out.push(chunk), onStderr: (chunk) => err.push(chunk) };
    const exitCode = await instance.exec({ argv, stdin, binary: index % 2 === 0, ...listeners });
    return [exitCode, stdin.equals(Buffer.concat(out)), stdin.equals(Buffer.concat(err))];
  };
  expect(await Promise.all(inputs.map(echo))).toEqual(inputs.map((_, index) => [index, true, true]));
});

test("a remote command has its exit code, though a background child printed past its end", async () => {
  const endEarlier = () => writeFileSync(`${job.folder}/end`, "7 2 0\n");
  const job = new Job({ argv: [], onStdout: endEarlier }, scratch());
  const follower = spawn("sh", ["-c", job.script("echo noise >out; : >err; echo $$ >job")]);
  follower.stdout.setEncoding("utf8").on("data", job.reader());
  await once(follower, "close");
  expect([job.outcome, job.bytesReceived]).toEqual([7, 6]);
});

test("any bytes make a name that gives them back", () => {
  const random = seeded(2);
  for (let round = 0; round < 2000; round++) {
    const parts = random.list(1, 6, () =>
      random.pick([Buffer.of(random.int(1, 255)), Buffer.from("é"), Buffer.from("💩")]),
    );
    expect(encodeName(decodeName(Buffer.concat(parts)))).toEqual(Buffer.concat(parts));
  }
});

test("capped output keeps the start and the end, and cuts no word in two", () => {
  const text = Array.from({ length: 500 }, (_, index) => `word${1000 + index}`).join(" ");
  for (let seed = 0; seed < 50; seed++) {
    const output = new CappedOutput(44);
    for (const chunk of cutUp(seeded(seed), Buffer.from(text), 60)) output.add(chunk);
    expect(output.text()).toBe("word1000 word1001 \n[niceeval] cut 4463 bytes\n word1498 word1499");
  }
});
