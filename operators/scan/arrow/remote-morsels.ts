import pLimit from "p-limit";
import { decodeMessage } from "../../../formats/arrow/decode-message.ts";
import type { BlockList, FileBlock, FileIndex } from "../../../formats/arrow/file-layout.ts";
import { FILE_BLOCK_BYTES, readFileBlock } from "../../../formats/arrow/file-layout.ts";
import type { IpcFile } from "../../../formats/arrow/file-messages.ts";
import { WINDOW_BYTES } from "../../../formats/arrow/file-messages.ts";
import { readFrame, viewOf } from "../../../formats/arrow/framing.ts";
import type { IpcArray } from "../../../formats/arrow/locate-arrays.ts";
import { locateMessage } from "../../../formats/arrow/locate-arrays.ts";
import { MalformedIpc } from "../../../formats/arrow/malformed.ts";
import type { Span } from "../../../formats/arrow/message.ts";
import { checkSpans } from "../../../formats/arrow/validate.ts";
import type { ByteRange, Decoding } from "../../../formats/file-bytes.ts";
import type { InputFile } from "../../../io/store.ts";
import { decodeFile, REQUESTS_AT_ONCE } from "../../../io/store.ts";
import { KiB, MiB, total } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";

// What a scan fetches of a remote file in the IPC file format. Morsel 0 is the dictionaries, which every task reads.
// Each of the others is some whole record batches.

const MORSEL_BYTES = 4 * MiB;
/** For a smaller batch, a request for its metadata costs more than leaving out some columns saves. */
const LEAST_PICKED_BYTES = 128 * KiB;

export interface RemoteMorsels {
  /** Of each morsel's first message, and then the end. See `FileMessages`. */
  readonly places: readonly number[];
  readonly ranges: readonly (readonly ByteRange[])[];
}

function entriesOf({ position }: BlockList, first: number, end: number): ByteRange {
  return { start: position + first * FILE_BLOCK_BYTES, end: position + end * FILE_BLOCK_BYTES };
}

function* readBlocks(list: BlockList, fileBytes: number): Decoding<FileBlock[]> {
  const entries = yield entriesOf(list, 0, list.count);
  return Array.from({ length: list.count }, (_, entry) => {
    const block = readFileBlock(viewOf(entries.subarray(entry * FILE_BLOCK_BYTES)));
    const { position, headBytes, bodyBytes } = block;
    if (Math.min(position, headBytes, bodyBytes) >= 0 && position + headBytes + bodyBytes <= fileBytes)
      return block;
    throw new MalformedIpc("its footer does not match its batches");
  });
}

function spansOf({ validity, offsets, values, data, children }: IpcArray): Span[] {
  return [validity, offsets, values, ...data, ...children.flatMap(spansOf)];
}

/** The parts of a message that a task reads. */
function* rangesOf(
  { position, headBytes, bodyBytes }: FileBlock,
  { columns, size }: IpcFile,
  picks: boolean,
): Decoding<ByteRange[]> {
  const [body, end] = [position + headBytes, position + headBytes + bodyBytes];
  const head = { start: position, end: Math.min(Math.max(body, position + WINDOW_BYTES), size) };
  if (!picks || bodyBytes < LEAST_PICKED_BYTES) return [head, { start: body, end }];
  const view = viewOf(yield { start: position, end: body });
  const frame = readFrame(view, 0, headBytes);
  if (frame?.headBytes !== headBytes) throw new MalformedIpc("its footer does not match its batches");
  const { batch, arrays } = locateMessage(decodeMessage(view, 0, frame), columns);
  checkSpans(batch);
  const spans = arrays.flatMap((array) => (array ? spansOf(array) : []));
  return [
    head,
    ...spans.map(({ offset, length }) => ({
      start: body + offset,
      end: Math.min(body + offset + length, end),
    })),
  ];
}

/** @param picks whether to look for the buffers of the columns that are read, and leave the others */
export async function remoteMorsels(
  scope: TaskScope,
  input: InputFile,
  file: IpcFile,
  index: FileIndex,
  picks: boolean,
): Promise<RemoteMorsels> {
  const lists = [index.dictionaries, index.batches];
  const blocks = (
    await Promise.all(lists.map((list) => decodeFile(scope, input, readBlocks(list, file.size))))
  ).flat();
  const wanted = await pLimit(REQUESTS_AT_ONCE).map(blocks, (block) =>
    decodeFile(scope, input, rangesOf(block, file, picks)),
  );
  const places = [0, index.dictionaries.count];
  for (let place = places[1], bytes = 0; place < blocks.length; ) {
    bytes += total(wanted[place++], ({ start, end }) => end - start);
    if (bytes < MORSEL_BYTES && place < blocks.length) continue;
    places.push(place);
    bytes = 0;
  }
  const ranges = places.slice(1).map((end, morsel) => {
    const [list, before] = morsel === 0 ? [lists[0], 0] : [lists[1], places[1]];
    const all = [
      entriesOf(list, places[morsel] - before, end - before),
      ...wanted.slice(places[morsel], end).flat(),
    ];
    return all.filter((range) => range.end > range.start);
  });
  return { places, ranges };
}
