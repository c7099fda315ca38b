import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { buildFunctionList } from "./build-function-list.js";
import { buildNotices } from "./build-notices.js";
import { buildPackage } from "./build-package.js";
import { longLiteral } from "./long-literal.js";

const FOR_NODE = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };
/**
 * Parsing is most of a thread's start. Names are kept for stack traces and profiles, and lines are kept short since
 * Node prints the one that an uncaught error came from.
 */
const COMPACT = { ...FOR_NODE, minifyWhitespace: true, minifySyntax: true, lineLimit: 200 };

function typeScriptFiles(folder, { recursive = false } = {}) {
  const names = readdirSync(folder, { recursive }).filter((name) => name.endsWith(".ts"));
  return names.sort().map((name) => join(folder, name));
}

/** Compiling takes seconds, so it is skipped while the sources and the compiler are unchanged. */
async function generateKernels() {
  const output = "generated/kernels.ts";
  const tools = [
    "scripts/build-kernels.js",
    "scripts/long-literal.js",
    "node_modules/assemblyscript/package.json",
  ];
  const inputs = [...tools, ...typeScriptFiles("kernels", { recursive: true })];
  const hash = createHash("sha256");
  for (const input of inputs) hash.update(input).update(readFileSync(input));
  const stamp = `// ${hash.digest("hex")}\n`;
  if (existsSync(output) && readFileSync(output, "utf8").startsWith(stamp)) return;
  const { buildKernels } = await import("./build-kernels.js");
  writeFileSync(output, stamp + (await buildKernels()));
}

/** Workers are sent the compiled kernels. They load binders beside operations, but never fold a constant. */
const WITHOUT_KERNELS = {
  name: "without kernels",
  setup: (bundler) =>
    bundler.onLoad({ filter: /generated[\\/]kernels\.ts$/ }, () => ({
      contents: 'export const kernelsBase64 = "";',
    })),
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
 * Gives the paths of all that went into it.
 */
async function generateScript(entry, output, options = {}) {
  const { outputFiles, metafile } = await build({
    ...COMPACT,
    entryPoints: [entry],
    format: "cjs",
    mainFields: ["module", "main"],
    ...options,
    write: false,
    metafile: true,
  });
  writeFileSync(output, `export const source: string = ${longLiteral(outputFiles[0].text)};\n`);
  return Object.keys(metafile.inputs);
}

mkdirSync("generated", { recursive: true });
await generateKernels();
const builtIn = [
  // The kernels are compiled with its standard library.
  "node_modules/assemblyscript/std",
  ...(await generateScript("formats/text-write/zstd-script.ts", "generated/zstd.ts", WITHOUT_HOST)),
  ...(await generateScript("formats/codecs/lz4-compressor.ts", "generated/lz4.ts")),
  ...(await generateScript("src/worker.ts", "generated/worker.ts", { plugins: [WITHOUT_KERNELS] })),
  ...(await buildPackage(COMPACT)),
];
buildNotices(builtIn);
await buildFunctionList(FOR_NODE);

const AS_MODULES = { ...FOR_NODE, format: "esm", packages: "external", external: ["spillway"] };
await build({ ...AS_MODULES, entryPoints: typeScriptFiles("bench"), outdir: "build/bench", tsconfigRaw: {} });
await build({ ...AS_MODULES, entryPoints: ["test/support/plans/main.ts"], outfile: "build/plans.js" });
