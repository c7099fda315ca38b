import assert from "node:assert/strict";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const BESIDE_THE_CODE = [
  "LICENSE",
  "README.md",
  "package.json",
  "dist/THIRD-PARTY-NOTICES.txt",
  "dist/cached/loader.js",
  "dist/cli.js",
  ...["index", "spark"].flatMap((name) => [`dist/${name}.js`, `dist/${name}.cjs`]),
  "dist/index.d.cts",
  "dist/index.d.ts",
  "dist/spark.d.cts",
  "dist/spark.d.ts",
];
/** These arrive as WebAssembly or as the text of a script, where no path shows their origin. */
const EMBEDDED = ["assemblyscript", "lz4js", "zstd-codec"];

function filesIn(folder) {
  return readdirSync(folder, { recursive: true }).filter((path) => lstatSync(join(folder, path)).isFile());
}

/** The text of each module that the package's entries load, by its name. */
function codeIn(folder, entries = ["index.js", "spark.js", "cli.js"]) {
  const names = new Set(entries);
  const code = new Map();
  for (const name of names) {
    code.set(name, readFileSync(join(folder, "dist/modules", name), "utf8"));
    for (const [, next] of code.get(name).matchAll(/"\.\/([\w-]+\.js)"/g)) names.add(next);
  }
  return code;
}

export function checkFiles(folder) {
  const modules = [...codeIn(folder).keys()];
  const facades = modules.filter((name) => !name.startsWith("chunk-"));
  const code = filesIn(folder).filter((path) => !path.endsWith(".cache"));
  assert.deepEqual(
    code.sort(),
    [
      ...BESIDE_THE_CODE,
      ...modules.map((name) => `dist/modules/${name}`),
      ...facades.map((name) => `dist/cached/${name}`),
    ].sort(),
  );
  assert.ok(code.length < filesIn(folder).length, "It has no code cache.");
  assert.match(readFileSync(join(folder, "LICENSE"), "utf8"), /Apache License\s+Version 2\.0/);
}

export function checkSparkIsApart(folder) {
  const hasClient = (entry) => /SparkConnectService|@grpc/.test([...codeIn(folder, [entry]).values()].join());
  assert.deepEqual(["index.js", "spark.js"].map(hasClient), [false, true]);
}

export function checkNotices(folder) {
  const notices = readFileSync(join(folder, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
  const named = [...codeIn(folder).values()].join("\n").match(/(?<=^\/\/ Includes )[^:]+/gm);
  for (const name of new Set([...named, ...EMBEDDED])) assert.ok(notices.includes(`=\n\n${name} `), name);
  for (const origin of ["Zstandard"]) assert.ok(notices.includes(origin), origin);
}

/** @param project a folder in which only this package has been installed */
export function checkDependencies(project) {
  const { packages } = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"));
  const scripted = Object.keys(packages).filter((path) => packages[path].hasInstallScript);
  const addons = filesIn(join(project, "node_modules")).filter((path) => path.endsWith(".node"));
  assert.deepEqual({ scripted, addons }, { scripted: [], addons: [] });
}

export function sizeOf(folder) {
  const files = filesIn(folder);
  const bytes = files.reduce((sum, path) => sum + lstatSync(join(folder, path)).size, 0);
  return `${(bytes / 1e6).toFixed(1)} MB in ${files.length} files`;
}
