import {
  DESCENDS,
  IN_ARRAYS,
  IN_OBJECTS,
  STEP_INDEX,
  STEP_KEY,
  STEP_KEY_LENGTH,
  TAKES_ALL,
} from "../../../kernels/families/json/layout.ts";
import { clamp } from "../../../memory/sizes.ts";

/** See the kernels' layout. */
export interface Step {
  readonly flags: number;
  readonly key?: string;
  readonly index?: number;
}

/** No document has this many items. */
const LAST_INDEX = 2 ** 31 - 1;
/** Each step may read the whole document. */
export const MOST_STEPS = 1000;

export const MEMBERS: Step = { flags: IN_OBJECTS | TAKES_ALL };
export const ITEMS: Step = { flags: IN_ARRAYS | TAKES_ALL };
const CHILDREN: Step = { flags: IN_OBJECTS | IN_ARRAYS | TAKES_ALL };
const DESCENT: Step = { flags: CHILDREN.flags | DESCENDS };

export function byKey(key: string): Step {
  return { flags: IN_OBJECTS, key };
}

export function byIndex(index: number): Step {
  return { flags: IN_ARRAYS, index };
}

export function hasWildcard(steps: readonly Step[]): boolean {
  return steps.some(({ flags }) => (flags & TAKES_ALL) !== 0);
}

function parsePointer(text: string): Step[] {
  return text
    .split("/", MOST_STEPS + 2)
    .slice(1)
    .map((part) => {
      const key = part.replaceAll("~1", "/").replaceAll("~0", "~");
      return /^(0|[1-9]\d*)$/.test(key)
        ? { flags: IN_OBJECTS | IN_ARRAYS, key, index: Number(key) }
        : byKey(key);
    });
}

function parseJsonPath(text: string): Step[] | undefined {
  const token =
    /(\.\*\*|\.\.\*(?!\*)|\.\.(?=\[)|\.(?=\.))|\.(?:"((?:[^"\\]|\\.)+)"|([^.["][^.[]*))|\[(\*|#|(?:#?-)?\d+)\]/sy;
  const steps: Step[] = [];
  for (token.lastIndex = 1; token.lastIndex < text.length && steps.length <= MOST_STEPS; ) {
    const found = token.exec(text);
    if (!found) return undefined;
    const [, descent, quoted, key = quoted?.replaceAll(/\\(["\\])/g, "$1"), index] = found;
    if (descent)
      steps.push(
        DESCENT,
        ...(descent === "..*" || (descent === ".**" && token.lastIndex === text.length) ? [CHILDREN] : []),
      );
    else if (index === undefined) steps.push(key === "*" ? MEMBERS : byKey(key));
    else
      steps.push(
        index === "*" ? ITEMS : byIndex(index === "#" ? LAST_INDEX : Number(index.replace("#", ""))),
      );
  }
  return steps;
}

/** Text that is neither a JSONPath nor a JSON pointer is a key. Unset if it is malformed or too long. */
export function parsePath(text: string): readonly Step[] | undefined {
  const steps = text.startsWith("$")
    ? parseJsonPath(text)
    : text === "" || text.startsWith("/")
      ? parsePointer(text)
      : [byKey(text)];
  // Each further descent would multiply the time by the document's depth.
  return steps && steps.length <= MOST_STEPS && steps.indexOf(DESCENT) === steps.lastIndexOf(DESCENT)
    ? steps
    : undefined;
}

export function pathBytes(steps: readonly Step[]): Uint8Array {
  return Buffer.concat(
    steps.map(({ flags, key = "", index = 0 }) => {
      const bytes = Buffer.alloc(STEP_KEY + Buffer.byteLength(key));
      bytes.writeUInt32LE(flags);
      bytes.writeInt32LE(clamp(index, -LAST_INDEX, LAST_INDEX), STEP_INDEX);
      bytes.writeUInt32LE(bytes.write(key, STEP_KEY), STEP_KEY_LENGTH);
      return bytes;
    }),
  );
}
