import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, resolve } from "node:path";
import { build } from "esbuild";

const ENTRY_POINTS = { index: "src/index.ts", cli: "src/cli/main.ts", spark: "src/spark/index.ts" };

/** Only `dependencies` are imported at run time. Of other packages, and of Arrow's metadata, a few files are built in. */
function importDependencies(bundler) {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  bundler.onResolve({ filter: /^[^./]/ }, ({ path }) =>
    path in dependencies || path in peerDependencies ? { external: true } : undefined,
  );
}

/** A package in CommonJS asks for Node's modules with `require`, which an ES module does not have. */
function requireBuiltins(bundler) {
  bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
    kind === "require-call" && isBuiltin(path) ? { path, namespace: "builtin" } : undefined,
  );
  bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
    contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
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
  return paths.map((path) => `import ${JSON.stringify(resolve(path))};\n`).join("");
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
      plugins: [importDependencies, requireBuiltins, ...setups].map((setup, index) => ({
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
  mkdirSync("dist");
  for (const { path, text } of outputFiles.filter(({ path }) => !basename(path).startsWith("stand-in-")))
    writeFileSync(path, toAscii(text) + creditsOf(cut.outputs[`dist/${basename(path)}`]), {
      mode: text.startsWith("#!") ? 0o755 : 0o644,
    });
  // One copy of the library serves both `import` and `require`, so they give the same classes.
  for (const name of ["index", "spark"])
    writeFileSync(`dist/${name}.cjs`, `module.exports = require("./${name}.js");\n`);
  return Object.keys(metafile.inputs);
}
