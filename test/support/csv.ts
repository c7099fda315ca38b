import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "vitest";
import { guardedEngine, temporaryFolder } from "./engine.ts";

export async function setUp(options = {}) {
  const engine = await guardedEngine({ memoryLimit: "2MiB", ...options });
  const folder = temporaryFolder();
  let files = 0;
  const save = (content, extension = ".csv") => {
    const path = join(folder, `${files++}${extension}`);
    writeFileSync(path, content);
    return path;
  };
  return { ...engine, save, csv: (content, readOptions = {}) => engine.read(save(content), readOptions) };
}

export function* piecesOf(whole, size) {
  for (let at = 0; at < whole.length; at += size) yield whole.slice(at, at + size);
}

export const typesOf = async (query) => (await query.schema()).map(({ type }) => type);
export const valuesOf = async (query, options = {}) =>
  (await query.toArray(options)).map((row) => Object.values(row));
export const failure = (code, message) => ({ code, message: expect.stringMatching(message) });
export const INTEGERS = `n,m\n${Array.from({ length: 50_000 }, (_, index) => `${index},${"x".repeat(20)}\n`).join("")}`;

/** Rows that take a file past its sample. */
export const beyondSample = (row) => `${row}\n`.repeat(Math.ceil(270_000 / (row.length + 1)));

/** The same text as a file, a gzipped file, and a stream that can be read once, cut every few bytes. */
export function formsOf({ csv, from }, content, options = {}, size = 3) {
  return [
    csv(content, options),
    csv(gzipSync(content), options),
    from(piecesOf(Buffer.from(content), size), { format: "csv", ...options }),
  ];
}

export function expectRefusal(query, message, code = "INVALID_INPUT") {
  return expect(query.toArray()).rejects.toMatchObject(failure(code, message));
}
