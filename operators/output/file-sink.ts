import type { Store } from "../../io/store.ts";
import type { FormatWriter, Sink } from "./sink.ts";

/** What is already at the path is replaced only once the result is whole. */
export function fileSink(store: Store, path: string, writer: FormatWriter): Sink {
  return {
    ...writer,
    name: "Write",
    canRewind: store.isLocal(path),
    async consume(context, rows) {
      const draft = await store.create(context, path);
      await writer.write(context, rows, draft.output);
      await draft.commit();
    },
  };
}
