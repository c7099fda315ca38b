import { writeFileSync } from "node:fs";
import { join } from "node:path";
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
