import { describe, expect, test } from "vitest";
import { begin, oneTurn, result } from "../results/support.ts";
import { emptyProject, hasChromium, serve, shows, useChromium } from "./support.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const SVG = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg"/>').toString("base64");

describe.skipIf(!hasChromium)("a tool's output", () => {
  const open = useChromium();

  test("shows its whole raster images, and keeps all else as text", async () => {
    const { dir, root } = emptyProject();
    const content = [
      { type: "text", text: "the login page" },
      { type: "image", mimeType: "image/png", data: PIXEL },
      { type: "image-data", mediaType: "image/png", data: PIXEL },
      { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } },
      { type: "image", mimeType: "image/svg+xml", data: SVG },
      { type: "image", mimeType: "image/png", data: "/".repeat(300_000) },
    ];
    const writer = begin(root);
    const { locator } = writer.write(
      result("a", 0, "P"),
      oneTurn([
        { type: "action.called", callId: "1", name: "screenshot", input: {} },
        { type: "action.result", callId: "1", status: "completed", output: { content } },
      ]),
    );
    writer.finish();
    const page = await open(`${await serve(dir)}#/attempt/${locator}?tab=conversation`);
    await page.click(".call > summary");
    await shows(page, "the login page", '"data": "[image 3]"', SVG, "truncated 300000");
    const widths = () => page.locator(".call img").evaluateAll((all) => all.map((image) => image.naturalWidth));
    await expect.poll(widths).toEqual([1, 1, 1]);
    expect(await page.innerText(".call")).not.toContain(PIXEL);
  });
});
