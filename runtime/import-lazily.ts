// Loads code on first use, to keep the package's import short: SQL, the workers' script, the writers and most
// readers.

import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { FREE_DESCRIPTORS, isOutOfDescriptors } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";

/** The descriptors that an import may hold at once, with a margin. Node opens all of a module's imports together. */
export const OPEN_AT_ONCE = { fewFiles: 16, arrow: 128 };

const imported = new Set<string>();

function cannotLoad(remedy: string, cause?: unknown): SpillwayError {
  const problem = "Could not load code that the query needs, since too many files are open";
  return new SpillwayError("INTERNAL", `${problem}. ${remedy}.`, { cause });
}

function spareDescriptors(wanted: number): number {
  const opened: number[] = [];
  try {
    while (opened.length < wanted) opened.push(openSync(devNull, "r"));
    return wanted;
  } catch (error) {
    return isOutOfDescriptors(error) ? opened.length : wanted;
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

/** Asks V8, since a module's own way to learn this is a syntax error where Jest has turned it into CommonJS. */
function ownLocation(): string {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_, [innermost]) => innermost.getFileName();
  try {
    return String(new Error().stack);
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
  }
}

/** `require` reads ES modules one at a time, into the cache that `import` uses. It blocks, so it is not the rule. */
function loadFileByFile(specifier: string): void {
  try {
    process.getBuiltinModule("node:module").createRequire(ownLocation())(specifier);
  } catch (error) {
    // A worker that is starting may have taken the last descriptors since they were counted.
    if (isOutOfDescriptors(error)) throw cannotLoad(FREE_DESCRIPTORS, error);
    // Not every runtime can do this, and the import that follows may succeed even so.
  }
}

/**
 * Node never tries a failed import again, so a moment without descriptors would fail every later query too.
 * This starts one only when it can finish.
 *
 * @param load imports a file of this package by its relative path, spelt out so that bundlers follow it
 */
export async function importLazily<Module>(
  load: () => Promise<Module>,
  descriptors = OPEN_AT_ONCE.fewFiles,
): Promise<Module> {
  // Only the function's text has the name that the build gave the file. In a bundle there is no file to open.
  const specifier = /\bimport\(["'`](.+?)["'`]\)/.exec(String(load))?.[1];
  if (specifier === undefined || imported.has(specifier)) return load();
  const spare = spareDescriptors(descriptors);
  if (spare === 0) throw cannotLoad(FREE_DESCRIPTORS);
  if (spare < descriptors) loadFileByFile(specifier);
  try {
    const module = await load();
    imported.add(specifier);
    return module;
  } catch (cause) {
    if (!isOutOfDescriptors(cause)) throw cause;
    throw cannotLoad("Node will not try again, so restart it with a higher `ulimit -n`", cause);
  }
}
