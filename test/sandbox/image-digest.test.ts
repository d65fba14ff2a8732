import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { sha256 } from "../../src/core/hash.ts";
import { dockerSandbox } from "../../src/entries/sandbox.ts";
import { providerOf } from "../../src/sandbox/spec.ts";
import { scratch } from "../support/project.ts";
import { hasDocker, images } from "../support/services.ts";

afterEach(() => void vi.unstubAllEnvs());

const docker = async (...args) => (await promisify(execFile)("docker", args)).stdout.trim();
const idOf = (image) => docker("image", "inspect", "--format", "{{.Id}}", image);

async function listening(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** A registry with one empty image, under any name. */
async function registry() {
  const [type, tar, blobs, asked] = ["application/vnd.docker", Buffer.alloc(1024), new Map(), []];
  function blob(mediaType, content) {
    const digest = `sha256:${sha256(content)}`;
    blobs.set(digest, content);
    return { mediaType, digest, size: content.length };
  }
  const rootfs = { type: "layers", diff_ids: [`sha256:${sha256(tar)}`] };
  const mediaType = `${type}.distribution.manifest.v2+json`;
  const manifest = JSON.stringify({
    schemaVersion: 2,
    mediaType,
    config: blob(`${type}.container.image.v1+json`, JSON.stringify({ os: "linux", config: {}, rootfs })),
    layers: [blob(`${type}.image.rootfs.diff.tar.gzip`, gzipSync(tar))],
  });
  const host = await listening(({ url }, response) => {
    asked.push(url);
    response
      .setHeader("content-type", mediaType)
      .end(url.includes("/blobs/") ? blobs.get(url.split("/").at(-1)) : manifest);
  });
  return { host, asked, digest: `sha256:${sha256(manifest)}` };
}

test("with no engine, or one that is silent, there is no digest", async () => {
  for (const host of [`unix://${join(scratch(), "absent")}`, `tcp://${await listening(() => {})}`]) {
    vi.stubEnv("DOCKER_HOST", host);
    expect(await (await providerOf(dockerSandbox())).imageDigest()).toBeUndefined();
  }
});

describe.skipIf(!hasDocker)("on a real engine", () => {
  test("the digest follows the tag, and the identity does not", async () => {
    const image = `niceeval-test:${randomUUID()}`;
    const provider = await providerOf(dockerSandbox({ image }));
    const identity = await provider.identity();
    expect(await provider.imageDigest()).toBeUndefined();
    onTestFinished(() => docker("rmi", image));
    for (const source of [images.busybox, images.debian]) {
      await docker("tag", source, image);
      expect(await provider.imageDigest()).toBe(await idOf(source));
    }
    expect(await provider.imageDigest({ image: images.busybox })).toBe(await idOf(images.busybox));
    expect(await provider.identity()).toEqual(identity);
  });

  test("a pulled image has its registry's digest, and asking pulls nothing", async () => {
    const { host, asked, digest } = await registry();
    const image = `${host}/empty:1`;
    const provider = await providerOf(dockerSandbox({ image }));
    expect([await provider.imageDigest(), asked]).toEqual([undefined, []]);
    await docker("pull", image);
    onTestFinished(() => docker("rmi", image));
    expect(await provider.imageDigest()).toBe(digest);
    expect(await provider.imageDigest({ image: `${host}/empty@${digest}` })).toBe(digest);
  });

  test("an image that is built has none", async () => {
    const built = await providerOf(dockerSandbox({ dockerfile: "absent/Dockerfile" }));
    const pulled = await providerOf(dockerSandbox({ image: images.busybox }));
    const dockerfile = { path: "/absent/Dockerfile", context: "/absent" };
    expect([await built.imageDigest(), await pulled.imageDigest({ dockerfile })]).toEqual([undefined, undefined]);
    expect(await built.imageDigest({ image: images.busybox })).toBe(await idOf(images.busybox));
  });
});
