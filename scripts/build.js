// Compiles the kernels, and bundles the worker and the families of functions, into generated/. Then builds the package
// in dist/ (build-package.js), and the benchmarks and other tools in build/.

import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { compileFunction } from "node:vm";
import { build } from "esbuild";
import { buildFunctionIndex, buildFunctionList } from "./build-function-list.js";
import { buildKernels } from "./build-kernels.js";
import { buildNotices } from "./build-notices.js";
import { buildPackage } from "./build-package.js";
import { packedLiteral } from "./packed-literal.js";

const FOR_NODE = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };
/**
 * Parsing is most of a thread's start. Names are kept for stack traces and profiles, and lines are kept short since
 * Node prints the one that an uncaught error came from.
 */
const COMPACT = { ...FOR_NODE, minifyWhitespace: true, minifySyntax: true, lineLimit: 200 };

/** Workers are sent the compiled kernels. They load binders beside operations, but never look one up or fold a constant. */
const FOR_WORKERS = {
  name: "for workers",
  setup(bundler) {
    bundler.onResolve({ filter: /generated\/(kernels|function-index)\.ts$/ }, () => ({
      path: "none",
      namespace: "none",
    }));
    bundler.onLoad({ filter: /./, namespace: "none" }, () => ({
      contents: "export const kernelBytes = undefined; export const LAZY_FUNCTIONS = {};",
    }));
  },
};

/**
 * zstd-codec looks at these globals to learn where it runs, and then uses them: `process.binding` prints a warning in
 * the host. It needs none of them.
 */
const WITHOUT_HOST = {
  define: Object.fromEntries(
    ["process", "window", "importScripts", "print"].map((name) => [name, "undefined"]),
  ),
};

/**
 * Code that threads evaluate is shipped as a string: a path to it would not survive a user's bundler.
 * Gives its text, and the paths of all that went into it.
 */
async function generateScript(output, options, header = "") {
  const { outputFiles, metafile } = await build({
    ...COMPACT,
    format: "cjs",
    mainFields: ["module", "main"],
    ...options,
    write: false,
    metafile: true,
  });
  const [{ text }] = outputFiles;
  writeFileSync(output, `${header}export const source: string = ${packedLiteral(text)}.toString();\n`);
  return { text, inputs: Object.keys(metafile.inputs) };
}

/** A family's module has its code twice: for the calling thread, and as a script that adds its operations to a worker's. */
async function generateFamily(name) {
  const index = `functions/families/${name}/index.ts`;
  const contents = `export { FUNCTIONS } from "./${index}";
    import { OPERATIONS } from "./functions/operation.ts";
    export async function load({ operations }) {
      for (const [name, operation] of OPERATIONS) if (!operations.has(name)) operations.set(name, operation);
    }`;
  const { text, inputs } = await generateScript(
    `generated/families/${name}.ts`,
    { stdin: { contents, resolveDir: "." }, plugins: [FOR_WORKERS] },
    `export * as family from "../../${index}";\n`,
  );
  const module = { exports: {} };
  compileFunction(text, ["module", "require"])(module, process.getBuiltinModule);
  return { inputs, entries: module.exports.FUNCTIONS };
}

const FAMILIES = readdirSync("functions/families").sort();
mkdirSync("generated/families", { recursive: true });
await buildKernels(FAMILIES);
const families = await Promise.all(FAMILIES.map(generateFamily));
const entries = Object.fromEntries(FAMILIES.map((name, place) => [name, families[place].entries]));
buildFunctionIndex(entries);
// In turn, since the worker's script imports the others.
const scripts = [
  await generateScript("generated/zstd.ts", {
    entryPoints: ["formats/text/write/zstd-script.ts"],
    ...WITHOUT_HOST,
  }),
  await generateScript("generated/lz4.ts", { entryPoints: ["formats/codecs/lz4-compressor.ts"] }),
  await generateScript("generated/worker.ts", { entryPoints: ["src/worker.ts"], plugins: [FOR_WORKERS] }),
];
const builtIn = [
  // The kernels are compiled with its standard library.
  "node_modules/assemblyscript/std",
  ...[...scripts, ...families].flatMap(({ inputs }) => inputs),
  ...(await buildPackage(COMPACT)),
];
buildNotices(builtIn);
await buildFunctionList(FOR_NODE, entries);

const AS_MODULES = { ...FOR_NODE, format: "esm", packages: "external", external: ["spillway"] };
const BENCH = ["bench/main.ts", "bench/demo.ts", "bench/trial.ts"];
// With no tsconfig, "spillway" is the package that was just built, and not its source.
await build({ ...AS_MODULES, entryPoints: BENCH, outdir: "build/bench", splitting: true, tsconfigRaw: {} });
await build({ ...AS_MODULES, entryPoints: [".ci/*.ts"], outdir: "build/ci", tsconfigRaw: {} });
await build({ ...AS_MODULES, entryPoints: ["test/support/plans/main.ts"], outfile: "build/plans.js" });
