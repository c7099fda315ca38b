// Compiles kernels/ with AssemblyScript. Each function that a file outside lib/ and layout/ exports becomes a typed
// method of `machine.kernels`. The comment `@inline`, on a line above a function, inlines it.

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { packedLiteral } from "./packed-literal.js";

const ENTRY = "kernels/entry.ts";

const COMPILER_OPTIONS = [
  ["--runtime", "stub"],
  ["--enable", "simd,threads"],
  ["--importMemory", "--sharedMemory", "--noExportMemory"],
  ["--initialMemory", "1", "--maximumMemory", "65536"],
  ["--optimizeLevel", "3", "--shrinkLevel", "0", "--noAssert", "--use", "abort="],
  // Addresses are 32 bits for good, so mixing them with u32 needs no warning.
  ["--disableWarning", "201"],
  // Keeps kernel names for profiles.
  ["--debug"],
  ["--bindings", "raw", "--outFile", "kernels.wasm"],
].flat();

/** Each module has room for its constant data in the 16 KiB before the pool: first the core's, then each family's. */
const CORE_DATA = { start: 1024, end: 4096 };
const FAMILY_DATA_BYTES = 2048;

function filesIn(folder) {
  return (existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
    .map((name) => `${folder}/${name.replaceAll(sep, "/")}`)
    .filter((name) => name.endsWith(".ts"))
    .sort();
}

/** What a file outside lib/ and layout/ exports is a kernel. */
function entrySource(files) {
  const exporting = files.filter((name) => !/\/(lib|layout)(\/|\.ts$)/.test(name));
  const kernels = exporting.flatMap((name) => readSource(name, ".").match(/(?<=^export function )\w+/gm));
  // The compiler would keep one of the two, in silence.
  const repeated = kernels.find((kernel, index) => kernels.indexOf(kernel) !== index);
  if (repeated) throw new Error(`Two kernels are named ${repeated}.`);
  return exporting.map((name) => `export * from "../${name.slice(0, -3)}";`).join("\n");
}

function readSource(name, folder) {
  try {
    // A decorator on a function is not TypeScript, so the sources keep it in a comment for the linter's sake.
    return readFileSync(join(folder, name), "utf8").replaceAll(/^\/\/ @inline$/gm, "@inline");
  } catch {
    return null;
  }
}

function kernelInterface(declarations) {
  const signatures = [...declarations.matchAll(/export function (.*)/g)].map(([, signature]) =>
    signature.replace(/: boolean;$/, ": number;"),
  );
  return `export interface Kernels {\n  ${signatures.join("\n  ")}\n}\n`;
}

/** Gives the kernels' types, and a function that gives their binary. */
async function compile(files, data) {
  const { default: asc } = await import("assemblyscript/asc");
  const outputs = new Map();
  const { error, stderr } = await asc.main([ENTRY, ...COMPILER_OPTIONS, "--memoryBase", `${data.start}`], {
    readFile: (name, folder) => (name === ENTRY ? entrySource(files) : readSource(name, folder)),
    writeFile: (name, contents) => void outputs.set(name, contents),
  });
  if (error) throw new Error(`The kernels did not compile:\n${stderr}`);

  const binary = outputs.get("kernels.wasm");
  const module = new WebAssembly.Module(binary);
  if (WebAssembly.Module.imports(module).length !== 1) throw new Error("Kernels may import only the memory.");
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  new WebAssembly.Instance(module, { env: { memory } });
  if (new Uint8Array(memory.buffer, data.end).some(Boolean))
    throw new Error("The kernels have too much constant data. Pass a table as the data of its call.");
  return [kernelInterface(outputs.get("kernels.d.ts")), `() => ${packedLiteral(binary)}`];
}

/** Compiling takes seconds, so it is skipped while the sources and the compiler are unchanged. */
async function generate(output, sources, text) {
  const tools = [
    "scripts/build-kernels.js",
    "scripts/packed-literal.js",
    "node_modules/assemblyscript/package.json",
  ];
  const hash = createHash("sha256");
  for (const input of [...tools, ...sources]) hash.update(input).update(readFileSync(input));
  const stamp = `// ${hash.digest("hex")}\n`;
  if (!existsSync(output) || !readFileSync(output, "utf8").startsWith(stamp))
    writeFileSync(output, stamp + (await text()));
}

/** With all that they import. */
function sourcesOf(files) {
  const sources = new Set(files);
  for (const file of sources)
    for (const [, path] of readSource(file, ".").matchAll(/ from "(\..+)";/g))
      sources.add(`${join(dirname(file), path)}.ts`);
  return sources;
}

/** Compiles the core's kernels, and those of each family that has some, into TypeScript modules. */
export async function buildKernels(families) {
  const core = filesIn("kernels").filter((name) => !name.startsWith("kernels/families/"));
  await generate("generated/kernels.ts", core, async () => {
    const [types, bytes] = await compile(core, CORE_DATA);
    return `${types}export const kernelBytes = ${bytes};\n`;
  });
  for (const [place, family] of families.entries()) {
    const files = filesIn(`kernels/families/${family}`);
    const start = CORE_DATA.end + place * FAMILY_DATA_BYTES;
    if (files.length === 0) continue;
    await generate(`generated/families/${family}-kernels.ts`, sourcesOf(files), async () => {
      const [types, bytes] = await compile(files, { start, end: start + FAMILY_DATA_BYTES });
      const imports = 'import { familyKernels } from "../../runtime/machine.ts";\n';
      return `${imports}${types}export const kernelsOf = familyKernels<Kernels>(${bytes});\n`;
    });
  }
}
