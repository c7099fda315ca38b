import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";

const ENTRY_POINTS = { index: "src/index.ts", cli: "src/cli/main.ts" };

/** Only `dependencies` are imported at run time. Of other packages, and of Arrow's metadata, a few files are built in. */
function importDependencies(bundler) {
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  bundler.onResolve({ filter: /^[^./]/ }, ({ path }) => (path in dependencies ? { external: true } : undefined));
}

/**
 * Each file costs a process a millisecond or two to load, and esbuild makes one for every set of entries that
 * share some code. So each entry, lazy ones included, is made to import the whole library, which keeps that in one.
 */
function keepLibraryWhole(bundler, { outputs }) {
  const entries = Object.values(outputs).flatMap(({ entryPoint }) => (entryPoint ? resolve(entryPoint) : []));
  const library = resolve(ENTRY_POINTS.index);
  bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
    if (path === library || !entries.includes(path)) return undefined;
    return { contents: `${readFileSync(path, "utf8")}\nexport {} from ${JSON.stringify(library)};`, loader: "ts" };
  });
}

/** V8 keeps a file's text in memory, and one character beyond ASCII in a comment would double it. */
function toAscii(code) {
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Writes the library and the command to dist/, and gives the paths of all that went into them. */
export async function buildPackage(options) {
  const bundle = (...plugins) =>
    build({
      ...options,
      entryPoints: ENTRY_POINTS,
      outdir: "dist",
      format: "esm",
      splitting: true,
      mainFields: ["module", "main"],
      write: false,
      metafile: true,
      plugins: [{ name: "import dependencies", setup: importDependencies }, ...plugins],
    });
  const { metafile } = await bundle();
  const { outputFiles } = await bundle({
    name: "keep the library whole",
    setup: (bundler) => keepLibraryWhole(bundler, metafile),
  });
  rmSync("dist", { recursive: true, force: true });
  mkdirSync("dist");
  for (const { path, text } of outputFiles)
    writeFileSync(path, toAscii(text), { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  return Object.keys(metafile.inputs);
}
