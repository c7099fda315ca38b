// Joins the declarations that tsc has emitted into one file, of only what the public types reach.
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import * as library from "../dist/index.js";

const JOINED = "build/types/joined.d.ts";

function joinDeclarations() {
  const entry = resolve("build/types/src/index.d.ts");
  const compilerOptions = { module: "nodenext", types: ["node"], skipLibCheck: true };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: entry,
      compiler: { overrideTsconfig: { files: [entry], compilerOptions } },
      dtsRollup: { enabled: true, untrimmedFilePath: resolve(JOINED) },
      newlineKind: "lf",
    },
  });
  if (!Extractor.invoke(config).succeeded) throw new Error("The declarations could not be joined.");
  return readFileSync(JOINED, "utf8");
}

/** API Extractor forgets that a class was exported only as a type, and would promise a value that is not there. */
function markTypeOnlyExports(declarations) {
  const classes = declarations.match(/(?<=^export declare class )\w+/gm).filter((name) => !(name in library));
  const exported = new RegExp(`^export (?=declare class (${classes.join("|")})\\b)`, "gm");
  return `${declarations.replace(exported, "")}export type { ${classes.join(", ")} };\n`;
}

// Both kinds of module can import a CommonJS one, and so share its classes as they do at run time.
writeFileSync(
  "dist/index.d.cts",
  `/// <reference types="node" />\n${markTypeOnlyExports(joinDeclarations())}`,
);
// It adds one class, and takes every other type from there.
const spark = readFileSync("build/types/src/spark/index.d.ts", "utf8");
writeFileSync("dist/spark.d.cts", spark.replace('"../engine.ts"', '"./index.cjs"'));
for (const name of ["index", "spark"]) writeFileSync(`dist/${name}.d.ts`, `export * from "./${name}.cjs";\n`);
