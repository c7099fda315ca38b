// Shipped as dist/cached/loader.js. Parsing and compiling take half of a short process's time, and Node 20 cannot give
// an ES module a code cache. So this runs each file of dist/modules/ as a function, with the bytecode that the build saved.
// Bundlers and Jest never get here: package.json's `imports` sends them to the modules themselves.
const { readFileSync } = process.getBuiltinModule("node:fs");
const { fileURLToPath } = process.getBuiltinModule("node:url");
const { Script } = process.getBuiltinModule("node:vm");
const { crc32 } = process.getBuiltinModule("node:zlib");

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const RUNTIME = crc32(`${process.version} ${process.platform} ${process.arch}`);

/** V8 compares only its own version and the text's length, so the name stands for this Node and this text. */
export const cachePathOf = (source) => pathOf(`./${crc32(source, RUNTIME).toString(16)}.cache`);

function codeCacheOf(source) {
  try {
    return readFileSync(cachePathOf(source));
  } catch {
    // There is none for this Node, or no descriptor to read it with. V8 then compiles the text.
    return undefined;
  }
}

/** The build has put a module's imports on its first line and its exports on its last. */
function asFunction(text) {
  const [start, end] = [text.indexOf("\n"), text.lastIndexOf("\nexport")];
  const imports = text
    .slice(0, start)
    .replaceAll(/import(?:\*as )?(.*?) ?from(".*?");/g, "var $1=$$link($2);")
    .replaceAll(" as ", ":");
  const body = text
    .slice(start, end)
    .replaceAll(/\bimport\("(\.\/)?/g, (_, own) => `$import("${own ? "../cached/" : ""}`);
  const exports = text.slice(end + "\nexport".length).replaceAll(/([\w$]+) as ([\w$]+)/g, "$2:$1");
  return `(function($link,$import,codeCacheOf){"use strict";${imports}${body}\nreturn${exports}})`;
}

const loaded = new Map();

/** @param packages those that it and its imports need, by name */
export function load(name, packages) {
  if (!name.startsWith("./")) return packages[name];
  if (!loaded.has(name)) {
    const filename = pathOf(`../modules/${name}`);
    const bytes = readFileSync(filename);
    const run = new Script(asFunction(bytes.toString()), {
      filename,
      cachedData: codeCacheOf(bytes),
    }).runInThisContext();
    const link = (other) => load(other, packages);
    loaded.set(
      name,
      run(link, (specifier) => import(specifier), codeCacheOf),
    );
  }
  return loaded.get(name);
}
