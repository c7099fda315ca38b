/** A query is known by its signal. */
type Owner = AbortSignal | undefined;

/** Each new query moves the clock by this much, or a steady flow of them would always be ahead of an older one. */
const NEWCOMER_MS = 0.5;

interface Account<Item> {
  readonly owner: Owner;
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
  /** Those with jobs waiting. */
  readonly #active: Account<Item>[] = [];
  /** Where the latest turn began. A query gets no credit for the time in which it asked for nothing. */
  #clockMs = 0;

  add(owner: Owner, item: Item): void {
    const account = this.#activate(owner);
    account.servedMs = Math.max(account.servedMs, this.#clockMs);
    account.waiting.push(item);
  }

  /** For a job that had its turn and could not use it. */
  addFirst(owner: Owner, item: Item): void {
    this.#activate(owner).waiting.unshift(item);
  }

  get isEmpty(): boolean {
    return this.#active.length === 0;
  }

  /** The jobs of a stopped query come first, since they take no time and its end waits for them. */
  take(canStart: (item: Item) => boolean = () => true): Item | undefined {
    let next: Account<Item> | undefined;
    for (const account of this.#active) {
      const isAhead =
        !next || (!next.owner?.aborted && (account.servedMs < next.servedMs || account.owner?.aborted));
      if (isAhead && account.waiting.some(canStart)) next = account;
    }
    if (next === undefined) return undefined;
    const { owner, waiting, servedMs } = next;
    if (!owner?.aborted) this.#clockMs = Math.max(this.#clockMs, servedMs);
    if (waiting.length === 1) this.#active.splice(this.#active.indexOf(next), 1);
    return waiting.splice(waiting.findIndex(canStart), 1)[0];
  }

  charge(owner: Owner, elapsedMs: number): void {
    this.#accountOf(owner).servedMs += elapsedMs;
  }

  #activate(owner: Owner): Account<Item> {
    const account = this.#accountOf(owner);
    if (account.waiting.length === 0) this.#active.push(account);
    return account;
  }

  #accountOf(owner: Owner): Account<Item> {
    return this.#accounts.get(owner ?? this) ?? this.#open(owner);
  }

  #open(owner: Owner): Account<Item> {
    const account = { owner, waiting: [], servedMs: 0 };
    this.#accounts.set(owner ?? this, account);
    this.#clockMs += NEWCOMER_MS;
    return account;
  }
}
