import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { TextEncoding } from "../../../formats/text/decode.ts";
import { UndecodableText } from "../../../formats/text/errors.ts";
import { decodeText, PIECE_BYTES, type Pieces } from "../../../formats/text/pieces.ts";
import { LONE_SURROGATE } from "../../../formats/text/utf8.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { asBytes } from "../caller/bytes.ts";
import { type CallerInput, type InputKind, openCallerInput } from "../caller/input.ts";
import { type CallerItems, isSequence } from "../caller/items.ts";
import type { TextInput } from "./inputs.ts";
import type { HasRows } from "./text-stream.ts";
import { type TextHead, TextStream } from "./text-stream.ts";

/** Generous, since a one-shot stream cannot be read again when its sample misleads. */
const HEAD_BYTES = MiB;
const OPEN_PAIR = /[\ud800-\udbff]$/;

interface Start {
  readonly stream: TextStream;
  readonly head: TextHead;
}

function isWhole(data: unknown): boolean {
  return typeof data === "string" || asBytes(data) !== undefined;
}

function wrongData(found: string): SpillwayError {
  return new SpillwayError(
    "INVALID_QUERY",
    "With a text format, engine.from takes bytes or a string; an array, iterable, async iterable or stream " +
      `of chunks of those; or a function that returns any of these. It was given ${found}.`,
  );
}

function encode(text: string): Buffer {
  if (LONE_SURROGATE.test(text))
    throw new UndecodableText("a string from here on has half of a surrogate pair.");
  return Buffer.from(text);
}

/** A piece at a time, since a chunk may be huge. */
async function* piecesOf(items: CallerItems, onString: () => void): Pieces {
  let half = "";
  for (let item = await items.next(); !item.done; item = await items.next()) {
    const chunk = typeof item.value === "string" ? item.value : asBytes(item.value);
    if (chunk === undefined) throw wrongData(`a chunk of type ${typeof item.value}`);
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      if (typeof chunk === "string") {
        onString();
        const text = half + chunk.slice(at, at + PIECE_BYTES);
        half = OPEN_PAIR.test(text.slice(-1)) ? text.slice(-1) : "";
        yield encode(text.slice(0, text.length - half.length));
      } else {
        if (half) yield encode(half);
        yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).subarray(at, at + PIECE_BYTES);
      }
    }
  }
  yield encode(half);
}

/** A one-shot source is known again by its kind, so there is one for each sort of rows and each encoding. */
const allKinds = new Map<HasRows, Map<TextEncoding | undefined, InputKind<Start>>>();

function kindOf(given: TextEncoding | undefined, hasRows: HasRows): InputKind<Start> {
  const kinds = allKinds.get(hasRows) ?? new Map<TextEncoding | undefined, InputKind<Start>>();
  allKinds.set(hasRows, kinds);
  const kind = kinds.get(given) ?? {
    toSequence(data) {
      if (isWhole(data)) return [data];
      if (isSequence(data)) return data;
      throw wrongData(`a value of type ${typeof data}`);
    },
    async readStart(items) {
      let encoding = given;
      const pieces = piecesOf(items, () => {
        encoding = "utf-8";
      });
      const stream = new TextStream(decodeText(pieces, () => encoding));
      return { stream, head: await stream.head(HEAD_BYTES, hasRows) };
    },
  };
  kinds.set(given, kind);
  return kind;
}

export async function callerInput(
  scope: TaskScope,
  data: unknown,
  encoding: TextEncoding | undefined,
  hasRows: HasRows,
): Promise<TextInput> {
  const kind = kindOf(encoding, hasRows);
  let unused: CallerInput<Start> | undefined = await openCallerInput(scope, data, kind);
  const { head } = unused.start;
  return {
    label: "the text given to engine.from",
    isRepeatable: typeof data === "function" || Array.isArray(data) || isWhole(data),
    estimatedBytes: head.isWhole ? head.text.length : undefined,
    head: async () => head,
    async open(context) {
      const { start, claim } =
        unused ?? (await context.waitForCaller(openCallerInput(context.scope, data, kind)));
      unused = undefined;
      const items = claim(context.scope);
      context.scope.defer(() => start.stream.close());
      const close = (): Promise<void> => {
        start.stream.close();
        return items.close();
      };
      return { ...start.stream.feed(context, "caller"), close };
    },
  };
}
