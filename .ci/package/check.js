// Installs the package as a stranger would, and uses it in each way that it supports. From git it installs HEAD.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { checkDependencies, checkFiles, checkNotices, checkSparkIsApart, sizeOf } from "./contents.js";
import { emptyFolder, ROOT, run, runTool } from "./run.js";
import { checkCommand, checkProgram } from "./sorts.js";

const PROGRAMS = ["by-import.mjs", "by-require.cjs"];

function check(claim, test) {
  test();
  console.log(`ok: ${claim}`);
}

function pack() {
  const folder = emptyFolder();
  run(ROOT, "npm", ["pack", "--pack-destination", folder]);
  return join(folder, readdirSync(folder)[0]);
}

/** Gives a new project that has the package, and the programs in consumer/. */
function install(...sources) {
  const project = emptyFolder();
  writeFileSync(join(project, "package.json"), "{}");
  run(project, "npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", ...sources]);
  cpSync(join(ROOT, ".ci/package/consumer"), project, { recursive: true });
  return project;
}

function checkInstalled(origin, project) {
  const installed = join(project, "node_modules/spillway");
  check(`${origin}, it has only what runs, its types and its papers`, () => checkFiles(installed));
  check(`${origin}, it has the notices of what is built in`, () => checkNotices(installed));
  check(`${origin}, it brings no install script or addon`, () => checkDependencies(project));
  for (const name of PROGRAMS) check(`${origin}, ${name} runs`, () => checkProgram(join(project, name)));
  check(`${origin}, import and require agree`, () => run(project, process.execPath, ["by-both.mjs"]));
  check(`${origin}, the command runs`, () => checkCommand(join(project, "node_modules/.bin/spillway")));
}

/** Gives the path of the bundle. */
function bundleOf(project, name, flags) {
  const bundle = join(emptyFolder(), flags.includes("--format=esm") ? "bundle.mjs" : "bundle.cjs");
  const args = [name, "--bundle", "--platform=node", ...flags, `--outfile=${bundle}`, "--log-level=warning"];
  assert.equal(runTool(project, "esbuild", args).stderr, "");
  return bundle;
}

/** With neither the DOM's types nor a word about Node's, so the package must bring all that it needs. */
function checkTypes(project, module, moduleResolution) {
  const files = ["typed.mts", "typed.cts"];
  for (const file of files) copyFileSync(join(project, "typed.ts"), join(project, file));
  const flags = ["--module", module, "--moduleResolution", moduleResolution, "--lib", "es2022"];
  runTool(project, "tsc", ["--strict", "--noEmit", ...flags, ...files, "typed-both.mts"]);
}

/** @param failure what a query must fail with, where no server listens */
function checkSpark(project, failure) {
  for (const program of ["on-spark.cjs", bundleOf(project, "on-spark.cjs", ["--minify"])])
    assert.match(run(project, process.execPath, [program]).stdout, failure);
}

check("the lock file names no host", () =>
  assert.doesNotMatch(readFileSync(join(ROOT, "package-lock.json"), "utf8"), /"resolved"/),
);

const tarball = pack();
check("publint passes", () => runTool(ROOT, "publint", ["run", tarball, "--strict"]));
check("Are the Types Wrong passes", () => runTool(ROOT, "attw", [tarball]));
check("the type tests hold for what was packed", () => runTool(ROOT, "tsc", ["-p", ".ci/package"]));

const project = install(tarball);
checkInstalled("from the tarball", project);
for (const name of PROGRAMS)
  for (const flags of [[], ["--minify"], ["--format=esm"], ["--format=esm", "--minify"]])
    check(`a bundle of ${[name, ...flags].join(" ")} runs`, () =>
      checkProgram(bundleOf(project, name, flags)),
    );
for (const [module, resolution] of [
  ["node16", "node16"],
  ["nodenext", "nodenext"],
  ["preserve", "bundler"],
])
  check(`its types compile under ${resolution}`, () => checkTypes(project, module, resolution));

check("its main entry has nothing of Spark", () => checkSparkIsApart(join(project, "node_modules/spillway")));
check("without gRPC, Spark names the command that installs it", () =>
  checkSpark(project, /npm install @grpc\/grpc-js protobufjs$/m),
);
const withPeers = install(tarball, "@grpc/grpc-js", "protobufjs");
check("with gRPC, Spark calls its address", () => checkSpark(withPeers, /^REMOTE_IO .*ECONNREFUSED/));

const commit = run(ROOT, "git", ["rev-parse", "HEAD"]).stdout.trim();
checkInstalled("from git", install(`git+${pathToFileURL(join(ROOT, "."))}#${commit}`));

console.log(`The tarball is ${(statSync(tarball).size / 1e6).toFixed(1)} MB.`);
console.log(`Installed, it is ${sizeOf(join(project, "node_modules/spillway"))}.`);
console.log(`With its dependencies, it is ${sizeOf(join(project, "node_modules"))}.`);
check("that is under 20 MB", () => assert.ok(Number.parseFloat(sizeOf(join(project, "node_modules"))) < 20));
