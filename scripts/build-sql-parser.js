import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { noticeOf } from "./build-notices.js";

const PACKAGE = "node_modules/libpg-query";

/** libpg-query reads its WebAssembly from beside itself, which a user's bundler would leave behind. */
function embedBinary(bundler) {
  const wasm = readFileSync(`${PACKAGE}/wasm/libpg-query.wasm`);
  const binary = gzipSync(wasm).toString("base64");
  bundler.onResolve({ filter: /^node:fs$/ }, ({ path }) => ({ path, namespace: "embedded" }));
  bundler.onLoad({ filter: /./, namespace: "embedded" }, () => ({
    // Its caller awaits the result, so the binary can be unpacked while the event loop turns.
    contents: `import { promisify } from "node:util";
      import { gunzip } from "node:zlib";
      import { keepUnoptimized } from "./src/sql/syntax/unoptimized.ts";
      export const readFileSync = () =>
        promisify(gunzip)(Buffer.from("${binary}", "base64"), { chunkSize: ${wasm.length + 1} }).then(keepUnoptimized);`,
    resolveDir: ".",
  }));
}

/** Writes the parser as one module that needs no other file, and gives the paths of all that went into it. */
export async function buildSqlParser(options) {
  const { metafile } = await build({
    ...options,
    stdin: { contents: 'export { loadModule, parseSync, scanSync } from "libpg-query";', resolveDir: "." },
    outfile: "generated/sql-parser.js",
    format: "esm",
    mainFields: ["module"],
    // What it would print when it fails, it throws too.
    define: { __dirname: '""', __filename: '""', "console.error": "Function.prototype" },
    banner: { js: `/*! ${noticeOf(PACKAGE)}*/` },
    metafile: true,
    plugins: [{ name: "embed the binary", setup: embedBinary }],
  });
  writeFileSync("generated/sql-parser.d.ts", 'export * from "libpg-query";\n');
  return Object.keys(metafile.inputs);
}
