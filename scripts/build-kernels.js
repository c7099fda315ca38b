import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import asc from "assemblyscript/asc";
import { longLiteral } from "./long-literal.js";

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

/** Each file outside lib/ and layout/ is a family, and what it exports is a kernel. */
function entrySource() {
  const families = readdirSync("kernels", { recursive: true })
    .map((name) => name.replaceAll(sep, "/"))
    .filter((name) => name.endsWith(".ts") && !/^(lib|layout)\//.test(name))
    .sort();
  const kernels = families.flatMap((name) =>
    readSource(name, "kernels").match(/(?<=^export function )\w+/gm),
  );
  // The compiler would keep one of the two, in silence.
  const repeated = kernels.find((kernel, index) => kernels.indexOf(kernel) !== index);
  if (repeated) throw new Error(`Two kernels are named ${repeated}.`);
  return families.map((name) => `export * from "./${name.slice(0, -3)}";`).join("\n");
}

function readSource(name, folder) {
  if (name === ENTRY) return entrySource();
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

/** Compiles the kernels into a TypeScript module that holds their types and their binary. */
export async function buildKernels() {
  const outputs = new Map();
  const { error, stderr } = await asc.main([ENTRY, ...COMPILER_OPTIONS], {
    readFile: readSource,
    writeFile: (name, contents) => void outputs.set(name, contents),
  });
  if (error) throw new Error(`The kernels did not compile:\n${stderr}`);

  const binary = outputs.get("kernels.wasm");
  const module = new WebAssembly.Module(binary);
  if (WebAssembly.Module.imports(module).length !== 1) throw new Error("Kernels may import only the memory.");
  const base64 = Buffer.from(binary).toString("base64");
  return `${kernelInterface(outputs.get("kernels.d.ts"))}export const kernelsBase64: string = ${longLiteral(base64)};\n`;
}
