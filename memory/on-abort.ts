// One listener for each abort signal, however many wait on it.

interface Watch {
  readonly reactions: Set<() => void>;
  readonly listener: () => void;
}

const watches = new WeakMap<AbortSignal, Watch>();

function startWatching(signal: AbortSignal): Watch {
  const reactions = new Set<() => void>();
  const listener = (): void => {
    for (const react of reactions) react();
  };
  const watch = { reactions, listener };
  watches.set(signal, watch);
  signal.addEventListener("abort", listener);
  return watch;
}

/**
 * Calls `react` when the signal aborts, until the function that it returns is called. However many wait on a
 * signal, it has one listener: Node prints a warning at the eleventh, and the caller's signal is not ours to tune.
 */
export function onAbort(signal: AbortSignal | undefined, react: () => void): () => void {
  if (signal === undefined) return () => {};
  const { reactions, listener } = watches.get(signal) ?? startWatching(signal);
  reactions.add(react);
  return () => {
    if (!reactions.delete(react) || reactions.size > 0) return;
    watches.delete(signal);
    signal.removeEventListener("abort", listener);
  };
}
