import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, resolve } from "node:path";
import { initSync, parse } from "es-module-lexer";
import { build } from "esbuild";

const ENTRY_POINTS = { index: "src/index.ts", cli: "src/cli/main.ts", spark: "src/spark/index.ts" };

/** Only `dependencies` are imported at run time. Of other packages, and of Arrow's metadata, a few files are built in. */
function importDependencies(bundler) {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  bundler.onResolve({ filter: /^[^./]/ }, ({ path }) =>
    path in dependencies || path in peerDependencies ? { external: true } : undefined,
  );
}

/**
 * Node's modules are read at each use, so a host that wraps one of their functions is heard, as it would be through an
 * import. The cached loader could not keep an import live, and a package in CommonJS would find no `require`.
 */
function useBuiltins(bundler) {
  bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
    isBuiltin(path) ? { path, namespace: kind === "require-call" ? "builtin" : "live" } : undefined,
  );
  bundler.onResolve({ filter: /^builtin:/ }, ({ path }) => ({
    path: path.slice("builtin:".length),
    namespace: "builtin",
  }));
  bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
    contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
  }));
  // One object for each of them, where esbuild would make one for each import.
  bundler.onLoad({ filter: /./, namespace: "live" }, ({ path }) => ({
    contents: `export * from "builtin:${path}";`,
  }));
}

/**
 * Each file costs a process a millisecond to load. But once a buffer is freed, glibc lets every thread keep twice
 * its size unused, so reading the library as one file would add 8 MiB to the peak RSS of a long query.
 */
const MOST_FILE_BYTES = 250_000;

/** The library's modules in the order in which they run, cut into the parts that are to be files. */
function partsOfLibrary({ inputs, outputs }) {
  const sizes = Object.assign({}, ...Object.values(outputs).map((output) => output.inputs));
  const parts = [{ paths: [], bytes: 0 }];
  const seen = new Set();
  const visit = (path) => {
    if (seen.has(path)) return;
    seen.add(path);
    for (const imported of inputs[path].imports)
      if (imported.kind === "import-statement" && !imported.external) visit(imported.path);
    const bytes = sizes[path]?.bytesInOutput ?? 0;
    if (parts.at(-1).bytes + bytes > MOST_FILE_BYTES) parts.push({ paths: [], bytes: 0 });
    parts.at(-1).paths.push(path);
    parts.at(-1).bytes += bytes;
  };
  visit(ENTRY_POINTS.index);
  return parts.map(({ paths }) => paths);
}

function importsOf(paths) {
  return paths
    .filter((path) => !/^(builtin|live):/.test(path))
    .map((path) => `import ${JSON.stringify(resolve(path))};\n`)
    .join("");
}

/**
 * esbuild makes a file for every set of entries that share some code. So each real entry, lazy ones included, is
 * made to import the whole library, and each part gets a stand-in entry that imports it and those before it.
 */
function cutIntoParts(bundler, entries, parts) {
  bundler.onResolve({ filter: /^part:/ }, ({ path }) => ({
    path: path.slice("part:".length),
    namespace: "part",
  }));
  bundler.onLoad({ filter: /./, namespace: "part" }, ({ path }) => ({
    contents: importsOf(parts.slice(0, Number(path) + 1).flat()),
    resolveDir: ".",
  }));
  bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
    if (path === resolve(ENTRY_POINTS.index) || !entries.includes(path)) return undefined;
    return { contents: readFileSync(path, "utf8") + importsOf([ENTRY_POINTS.index]), loader: "ts" };
  });
}

/** V8 keeps a file's text in memory, and one character beyond ASCII in a comment would double it. */
function toAscii(code) {
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** A line for each package that has code in a file. */
function creditsOf({ inputs }) {
  const names = Object.keys(inputs).flatMap(
    (path) => /.*node_modules\/((@.+?\/)?[^/]+)/.exec(path)?.[1] ?? [],
  );
  return [...new Set(names)].map((name) => `// Includes ${name}: see THIRD-PARTY-NOTICES.txt\n`).join("");
}

/** A module with its imports on the first line and its exports on the last, as scripts/cached-loader.js needs it. */
function inOrder(text, output) {
  initSync();
  const imports = [];
  let body = "";
  let done = 0;
  const [statements] = parse(text);
  for (const { n: specifier, ss: start, se: end, d: dynamicAt } of statements) {
    const isStatic = dynamicAt < 0;
    const statement = text.slice(start, end).replaceAll("\n", "");
    if (isStatic)
      imports.push(
        `${statement.replace('import"', 'import{}from"').replace(/^import (\w+) from/, "import{default as $1}from")};`,
      );
    body += text.slice(done, start) + (isStatic ? "" : `import("${specifier}")`);
    done = isStatic ? end + 1 : end;
  }
  body += text.slice(done);
  if (body.split(/\bimport\("/).length - 1 !== statements.length - imports.length)
    throw new Error(
      'The loader would take an `import("` in a string, or a method of that name, for an import.',
    );
  const end = output.exports.length > 0 ? body.lastIndexOf("export{") : body.length;
  const exports = body.slice(end).replaceAll("\n", "") || "export{};";
  return `${imports.join("")}\n${creditsOf(output)}${body.slice(0, end)}\n${exports}`;
}

/** What stands for an entry in dist/cached/. It imports the packages, which only an ES module can. */
function facadeOf(name, outputs) {
  const needed = new Set([`dist/${name}`]);
  for (const path of needed)
    for (const { kind, path: next } of outputs[path]?.imports ?? [])
      if (kind === "import-statement") needed.add(next);
  const packages = [...needed].filter((path) => !(path in outputs));
  return [
    ...packages.map((path, at) => `import * as package${at} from "${path}";`),
    'import { load } from "./loader.js";',
    `const loaded = load("./${name}", { ${packages.map((path, at) => `"${path}": package${at}`)} });`,
    ...outputs[`dist/${name}`].exports.map((key) => `export const ${key} = loaded.${key};`),
  ].join("\n");
}

/** Writes the library and the command to dist/, and gives the paths of all that went into them. */
export async function buildPackage(options) {
  const bundle = (entryPoints, ...setups) =>
    build({
      ...options,
      entryPoints,
      outdir: "dist",
      format: "esm",
      splitting: true,
      mainFields: ["module", "main"],
      write: false,
      logOverride: { "ignored-bare-import": "silent" },
      metafile: true,
      plugins: [importDependencies, useBuiltins, ...setups].map((setup, index) => ({
        name: `step ${index}`,
        setup,
      })),
    });
  const { metafile } = await bundle(ENTRY_POINTS);
  const entries = Object.values(metafile.outputs).flatMap(({ entryPoint }) =>
    entryPoint ? resolve(entryPoint) : [],
  );
  const parts = partsOfLibrary(metafile);
  const standIns = Object.fromEntries(
    parts.slice(0, -1).map((_, index) => [`stand-in-${index}`, `part:${index}`]),
  );
  const { outputFiles, metafile: cut } = await bundle({ ...ENTRY_POINTS, ...standIns }, (bundler) =>
    cutIntoParts(bundler, entries, parts),
  );
  rmSync("dist", { recursive: true, force: true });
  for (const folder of ["modules", "cached"]) mkdirSync(`dist/${folder}`, { recursive: true });
  for (const { path, text } of outputFiles) {
    const name = basename(path);
    const output = cut.outputs[`dist/${name}`];
    if (name.startsWith("stand-in-")) continue;
    writeFileSync(`dist/modules/${name}`, toAscii(inOrder(text, output)));
    if (output.entryPoint) writeFileSync(`dist/cached/${name}`, facadeOf(name, cut.outputs));
  }
  copyFileSync("scripts/cached-loader.js", "dist/cached/loader.js");
  writeFileSync("dist/cli.js", '#!/usr/bin/env node\nimport "#cli";\n', { mode: 0o755 });
  for (const name of ["index", "spark"]) {
    writeFileSync(`dist/${name}.js`, `export * from "#${name}";\n`);
    // One copy of the library serves both `import` and `require`, so they give the same classes.
    writeFileSync(`dist/${name}.cjs`, `module.exports = require("./${name}.js");\n`);
  }
  execFileSync(process.execPath, ["scripts/save-code-cache.js"], { stdio: "inherit" });
  return Object.keys(metafile.inputs);
}
