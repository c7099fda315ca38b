/** A query is known by its signal. */
export type Owner = AbortSignal | undefined;

interface Account<Item> {
  readonly waiting: Item[];
  /** The work that it has had, on a clock that all accounts share. */
  servedMs: number;
}

/**
 * Jobs that wait for a thread. Each query's go in order, and next comes the query that has had the least
 * time, so one of a few short jobs passes many of long ones, and none starves.
 */
export class TurnQueue<Item> {
  readonly #accounts = new WeakMap<object, Account<Item>>();
  readonly #waiting = new Map<Owner, Account<Item>>();
  /** Where the latest turn began. A query gets no credit for the time in which it asked for nothing. */
  #clockMs = 0;

  add(owner: Owner, item: Item): void {
    const account = this.#accountOf(owner);
    account.servedMs = Math.max(account.servedMs, this.#clockMs);
    account.waiting.push(item);
    this.#waiting.set(owner, account);
  }

  /** For a job that had its turn and could not use it. */
  addFirst(owner: Owner, item: Item): void {
    const account = this.#accountOf(owner);
    account.waiting.unshift(item);
    this.#waiting.set(owner, account);
  }

  /** The jobs of a stopped query come first, since they take no time and its end waits for them. */
  take(): Item | undefined {
    let next: Owner;
    let account: Account<Item> | undefined;
    for (const [owner, other] of this.#waiting) {
      if (account && other.servedMs >= account.servedMs && !owner?.aborted) continue;
      next = owner;
      account = other;
      if (owner?.aborted) break;
    }
    if (account === undefined) return undefined;
    if (!next?.aborted) this.#clockMs = Math.max(this.#clockMs, account.servedMs);
    if (account.waiting.length === 1) this.#waiting.delete(next);
    return account.waiting.shift();
  }

  charge(owner: Owner, elapsedMs: number): void {
    this.#accountOf(owner).servedMs += elapsedMs;
  }

  #accountOf(owner: Owner): Account<Item> {
    const account = this.#accounts.get(owner ?? this) ?? { waiting: [], servedMs: 0 };
    this.#accounts.set(owner ?? this, account);
    return account;
  }
}
