import { Random } from "./random.ts";

/** Everything that decides the generated data. Scale 1 has about six million line items. */
export interface Dataset {
  scale: number;
  seed: number;
}

// The words of TPC-H's pseudo-text. Weights are rounded from how often each occurs in real lineitem comments.

/** Repeats each of the comma-separated entries `weight` times, so that a uniform pick follows the weights. */
function weighted(...groups: [weight: number, entries: string][]): string[] {
  return groups.flatMap(([weight, entries]) =>
    entries.split(",").flatMap((entry) => Array<string>(weight).fill(entry.trim())),
  );
}

const NOUNS = weighted(
  [40, "accounts, deposits, packages, requests"],
  [20, "foxes, ideas, instructions, pinto beans, theodolites"],
  [10, "asymptotes, dependencies, excuses, platelets"],
  [5, "courts, dolphins"],
  [
    1,
    `attainments, braids, decoys, depths, dinos, dugouts, epitaphs, escapades, forges, frays, frets, gifts,
     grouches, hockey players, multipliers, notornis, orbits, pains, patterns, pearls, realms, sauternes,
     sentiments, sheaves, somas, Tiresias, tithes, warhorses, warthogs, waters`,
  ],
);

const VERBS = weighted(
  [20, "are, cajole, haggle, sleep, wake"],
  [10, "boost, nag, use"],
  [5, "affix, detect, integrate"],
  [
    1,
    `believe, breach, dazzle, doubt, doze, eat, engage, grow, hang, hinder, impress, kindle, lose, maintain,
     mold, nod, play, poach, print, promise, run, serve, snooze, solve, sublate, thrash, unwind, was, x-ray`,
  ],
);

const ADJECTIVES = weighted(
  [50, "regular"],
  [40, "final, ironic"],
  [30, "even"],
  [20, "bold, express, pending, special, unusual"],
  [10, "silent"],
  [
    1,
    `blithe, brave, busy, careful, close, daring, dogged, enticing, fluffy, furious, idle, permanent, quick,
     quiet, ruthless, slow, sly, stealthy, thin`,
  ],
);

const ADVERBS = weighted(
  [50, "carefully, furiously, slyly"],
  [40, "blithely"],
  [30, "quickly"],
  [20, "fluffily"],
  [
    1,
    `always, boldly, bravely, busily, closely, daringly, doggedly, enticingly, evenly, finally, idly,
     ironically, never, permanently, quietly, regularly, ruthlessly, silently, slowly, sometimes, stealthily,
     thinly`,
  ],
);

const PREPOSITIONS = weighted(
  [50, "about, above, according to, across, after"],
  [40, "against, along"],
  [30, "alongside of, among"],
  [20, "around"],
  [10, "at"],
  [
    1,
    `atop, before, behind, beneath, beside, besides, between, beyond, by, despite, during, except, for, from,
     in place of, inside, instead of, into, near, of, on, outside, over, past, since, through, throughout, to,
     toward, under, until, up, upon, with, within, without`,
  ],
);

const AUXILIARIES = weighted([
  1,
  `can, could, could have to, do, may, might, must, must have to, need to, ought to, shall, shall have to,
   should, should have to, try to, will, will have to, would`,
]);

const TERMINATORS = weighted([50, "."], [1, ";, :, ?, !, --"]);

/** One sentence of TPC-H's pseudo-text, such as "slyly final foxes nag above the ideas." */
function sentence(random: Random): string {
  return clause(random) + random.pick(TERMINATORS);
}

function clause(random: Random): string {
  const subject = nounPhrase(random);
  const form = random.integer(1, 11);
  if (form <= 3) return `${subject} ${verbPhrase(random)}`;
  if (form <= 6) return `${subject} ${verbPhrase(random)} ${prepositionalPhrase(random)}`;
  if (form <= 9) return `${subject} ${verbPhrase(random)} ${nounPhrase(random)}`;
  const opening = `${subject} ${prepositionalPhrase(random)} ${verbPhrase(random)}`;
  return `${opening} ${form === 10 ? nounPhrase(random) : prepositionalPhrase(random)}`;
}

function nounPhrase(random: Random): string {
  const noun = random.pick(NOUNS);
  const form = random.integer(1, 9);
  if (form === 1) return noun;
  const described = `${random.pick(ADJECTIVES)} ${noun}`;
  if (form <= 3) return described;
  if (form === 4) return `${random.pick(ADJECTIVES)}, ${described}`;
  return `${random.pick(ADVERBS)} ${described}`;
}

function verbPhrase(random: Random): string {
  const auxiliary = random.integer(1, 36) === 1 ? `${random.pick(AUXILIARIES)} ` : "";
  const adverb = random.integer(1, 7) <= 4 ? ` ${random.pick(ADVERBS)}` : "";
  return auxiliary + random.pick(VERBS) + adverb;
}

function prepositionalPhrase(random: Random): string {
  return `${random.pick(PREPOSITIONS)} the ${nounPhrase(random)}`;
}

const FULL_POOL_BYTES = 300 * 2 ** 20;
const SMALLEST_POOL_BYTES = 2 ** 16;

/** A long run of sentences from which comments are cut at random, mid-word as often as not. */
export class TextPool {
  /** Filling a pool takes seconds, so tables that are generated one after another share it. */
  static #latest: { key: string; pool: WeakRef<TextPool> } | undefined;

  readonly #text: Buffer;

  static of(dataset: Dataset): TextPool {
    const key = `${dataset.scale}/${dataset.seed}`;
    const kept = TextPool.#latest?.key === key ? TextPool.#latest.pool.deref() : undefined;
    const pool = kept ?? new TextPool(dataset);
    TextPool.#latest = { key, pool: new WeakRef(pool) };
    return pool;
  }

  private constructor({ scale, seed }: Dataset) {
    // TPC-H's pool is 300 MB at every scale. Below scale 1 this one shrinks with the data, to save time.
    const size = Math.max(SMALLEST_POOL_BYTES, Math.floor(FULL_POOL_BYTES * Math.min(scale, 1)));
    const random = new Random(seed, "text");
    this.#text = Buffer.alloc(size);
    for (let filled = 0; filled < size; ) {
      filled += this.#text.write(`${sentence(random)} `, filled, "latin1");
    }
  }

  cut(random: Random, minLength: number, maxLength: number): string {
    const length = random.integer(minLength, maxLength);
    const start = random.integer(0, this.#text.length - length);
    return this.#text.toString("latin1", start, start + length);
  }
}
