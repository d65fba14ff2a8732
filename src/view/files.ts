import { readFileSync } from "node:fs";
import { messageOf, UsageError } from "../core/errors.ts";
import { redactDeep } from "../core/redact.ts";
import { printable } from "../core/text.ts";
import type { Envelope } from "./documents/types.ts";

/** The page may load its own scripts and styles, and nothing else: no image, frame, form or connection. */
const EXPORT_POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; base-uri 'none'; form-action 'none'";

/** A served page may also send labels to its server. */
export const SERVER_POLICY = `${EXPORT_POLICY}; connect-src 'self'`;

type PageKind = "served" | "exported";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#4f46e5"/><path d="M4 8.5l2.7 2.7L12 5.5" fill="none" stroke="#fff" stroke-width="2"/></svg>`;

const page = (kind: PageKind): string => `<!doctype html>
<html lang="en" data-kind="${kind}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${kind === "served" ? SERVER_POLICY : EXPORT_POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta name="generator" content="niceeval">
<title>niceeval</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<link rel="stylesheet" href="app.css">
<script defer src="app.js"></script>
</head>
<body><noscript>This page needs JavaScript. In a terminal, use niceeval show.</noscript></body>
</html>
`;

/** The page itself, by file name. It holds no results. */
export function appFiles(kind: PageKind): Map<string, string> {
  const built = (name: string): [string, string] => [name, readFileSync(`${import.meta.dirname}/view/${name}`, "utf8")];
  return new Map([["index.html", page(kind)], built("app.js"), built("app.css")]);
}

/** All results leave through here, without secrets and with control characters written out. */
export function toJson(envelope: Envelope<unknown>): string {
  return JSON.stringify(redactDeep(envelope), (_, value) => (typeof value === "string" ? printable(value) : value));
}

/** A document as a script, the only kind of data that a page can load from `file://`. */
export function toScript(envelope: Envelope<unknown>): string {
  return `document.currentScript.payload=${JSON.stringify(toJson(envelope))};\n`;
}

export function toProblem(error: unknown): Envelope<never> {
  return {
    problem: error instanceof UsageError && error.remedy ? `${error.message}. ${error.remedy}` : messageOf(error),
  };
}
