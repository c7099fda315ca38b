// Chooses the order of inner joins. It joins whichever two parts promise the fewest rows, and two that no
// condition connects only when no others are left.

export interface Size {
  readonly rows: number;
  /** Before its conditions. A key is taken to have as many values as its smallest table has rows. */
  readonly sourceRows: number;
}

/** A condition on several tables, which it names by their index. */
export interface Link {
  readonly tables: readonly number[];
  /** A key: every two of its tables have an equal value. Otherwise it says something of all of them together. */
  readonly isKey: boolean;
}

export interface JoinTree {
  readonly tables: readonly number[];
  readonly rows: number;
  /** Unset for one table. */
  readonly sides?: readonly [JoinTree, JoinTree];
}

interface Pair extends Required<JoinTree> {
  readonly isLinked: boolean;
}

const OTHER_SELECTIVITY = 0.25;

function joined(a: JoinTree, b: JoinTree, sizes: readonly Size[], links: readonly Link[]): Pair {
  const tables = [...a.tables, ...b.tables];
  const within = (tree: JoinTree, link: Link): number[] =>
    link.tables.filter((table) => tree.tables.includes(table));
  const between = links.filter((link) => within(a, link).length > 0 && within(b, link).length > 0);
  const keys = between.filter(({ isKey }) => isKey);
  const others = between.filter(
    (link) => !link.isKey && link.tables.every((table) => tables.includes(table)),
  );
  const sourceRowsOf = (indexes: readonly number[]): number[] =>
    indexes.map((table) => Math.max(sizes[table].sourceRows, 1));
  const values = keys.reduce((product, key) => product * Math.min(...sourceRowsOf(key.tables)), 1);
  // Several keys together have no more values than either side's table has rows.
  const mostValues = [a, b].map((side) =>
    Math.max(1, ...keys.flatMap((key) => sourceRowsOf(within(side, key)))),
  );
  const rows = ((a.rows * b.rows) / Math.min(values, ...mostValues)) * OTHER_SELECTIVITY ** others.length;
  return { tables, rows, sides: [a, b], isLinked: keys.length + others.length > 0 };
}

export function orderJoins(sizes: readonly Size[], links: readonly Link[]): JoinTree {
  let trees: JoinTree[] = sizes.map(({ rows }, table) => ({ tables: [table], rows }));
  let pairs = trees.flatMap((a, index) => trees.slice(index + 1).map((b) => joined(a, b, sizes, links)));
  while (pairs.length > 0) {
    const linked = pairs.filter(({ isLinked }) => isLinked);
    const best = (linked.length > 0 ? linked : pairs).reduce((least, pair) =>
      pair.rows < least.rows ? pair : least,
    );
    const remains = (tree: JoinTree): boolean => !best.sides.includes(tree);
    const others = trees.filter(remains);
    // The table that was written first stays on the left.
    const withBest = (tree: JoinTree): Pair =>
      tree.tables[0] < best.tables[0] ? joined(tree, best, sizes, links) : joined(best, tree, sizes, links);
    pairs = [...pairs.filter(({ sides }) => sides.every(remains)), ...others.map(withBest)];
    trees = [...others, best];
  }
  return trees[0];
}
