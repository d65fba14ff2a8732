import assert from "node:assert/strict";
import test from "node:test";
import { slugify } from "../slugify.js";

await test("joins every word", () => assert.equal(slugify("Ship It Today"), "ship-it-today"));
await test("drops punctuation", () => assert.equal(slugify("Ready, set... go!"), "ready-set-go"));
await test("has no hyphen at either end", () => assert.equal(slugify("  (draft)  "), "draft"));
