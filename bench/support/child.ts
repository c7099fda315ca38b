import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** Runs one of the scripts directly under bench/ in a fresh process. It takes JSON, and prints JSON. */
export async function askChild<Answer>(
  name: string,
  request: unknown,
  flags: readonly string[] = [],
): Promise<Answer> {
  // Resolved once bundled, when this module and the script are in build/bench/.
  const script = fileURLToPath(new URL(`./${name}.js`, import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, script, JSON.stringify(request)]);
  return JSON.parse(stdout);
}

/** The child's side of `askChild`. */
export async function answerParent<Request>(answer: (request: Request) => Promise<unknown>): Promise<void> {
  console.log(JSON.stringify(await answer(JSON.parse(process.argv[2]))));
}
