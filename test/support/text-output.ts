import { Readable } from "node:stream";
import { bytesOfPiece } from "../../io/store.ts";
import { textWriter } from "../../operators/output/text-writer.ts";
import { createHarness } from "./harness.ts";
import { makeTypedBatch } from "./typed-values.ts";

export const CSV = { delimiter: ",", header: false, escapeFormulas: false, bom: false };

/** Gives a function that writes columns of stored values as text. */
export async function textHarness(options = {}) {
  const { machine, sizing, admit } = await createHarness({ limit: 8 * 2 ** 20, ...options });
  return async (schema, columns, dialect, { mayGrow = true } = {}) => {
    const writer = textWriter(schema, dialect);
    const context = await admit(writer.minimumBytes(sizing));
    const batch = makeTypedBatch(context, schema, columns);
    if (!mayGrow) context.reservation.tryReserve = () => undefined;
    const pieces = [];
    const write = async (more) =>
      void pieces.push(...more.map((piece) => bytesOfPiece(machine, piece).slice()));
    await writer.write(context, Readable.from([batch]), { position: 0, write });
    if (context.reservation.growthBytes > 0) throw new Error("The writer kept a block.");
    context.reservation.admission.close();
    return Buffer.concat(pieces).toString();
  };
}
