import { onAbort } from "../memory/on-abort.ts";

/** For an answer from the caller's own code, which may never come. */
export function unlessAborted<Result>(
  signal: AbortSignal | undefined,
  answer: Promise<Result>,
): Promise<Result> {
  if (signal === undefined) return answer;
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal.reason));
    answer.then(resolve, reject).finally(stopListening);
    if (signal.aborted) {
      stopListening();
      reject(signal.reason);
    }
  });
}
