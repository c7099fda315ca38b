import { avg, col, count, desc, lit, type Query, sum } from "spillway";

type Tables = Record<string, Query>;

const discountedPrice = col("l_extendedprice").mul(lit(1).sub(col("l_discount")));

/** Written as a user would, leaving it to the optimizer to move filters and drop columns. */
export const BUILDERS: Record<string, (tables: Tables) => Query> = {
  q1: ({ lineitem }) =>
    lineitem
      .filter(col("l_shipdate").le("1998-09-02"))
      .groupBy("l_returnflag", "l_linestatus")
      .aggregate({
        sum_qty: sum("l_quantity"),
        sum_base_price: sum("l_extendedprice"),
        sum_disc_price: sum(discountedPrice),
        sum_charge: sum(discountedPrice.mul(col("l_tax").add(1))),
        avg_qty: avg("l_quantity"),
        avg_price: avg("l_extendedprice"),
        avg_disc: avg("l_discount"),
        count_order: count(),
      })
      .sort("l_returnflag", "l_linestatus"),

  q3: ({ customer, orders, lineitem }) =>
    customer
      .join(orders, { leftOn: "c_custkey", rightOn: "o_custkey" })
      .join(lineitem, { leftOn: "o_orderkey", rightOn: "l_orderkey" })
      .filter(col("c_mktsegment").eq("BUILDING"))
      .filter(col("o_orderdate").lt("1995-03-15").and(col("l_shipdate").gt("1995-03-15")))
      .groupBy("l_orderkey", "o_orderdate", "o_shippriority")
      .aggregate({ revenue: sum(discountedPrice) })
      .select("l_orderkey", "revenue", "o_orderdate", "o_shippriority")
      .sort(desc("revenue"), "o_orderdate")
      .limit(10),

  // In the worst order: it begins by pairing each customer with every supplier of its nation.
  q5: ({ customer, orders, lineitem, supplier, nation, region }) =>
    customer
      .join(supplier, { leftOn: "c_nationkey", rightOn: "s_nationkey" })
      .join(lineitem, { leftOn: "s_suppkey", rightOn: "l_suppkey" })
      .join(orders, { leftOn: ["l_orderkey", "c_custkey"], rightOn: ["o_orderkey", "o_custkey"] })
      .join(nation, { leftOn: "s_nationkey", rightOn: "n_nationkey" })
      .join(region, { leftOn: "n_regionkey", rightOn: "r_regionkey" })
      .filter(col("r_name").eq("ASIA"))
      .filter(col("o_orderdate").ge("1994-01-01").and(col("o_orderdate").lt("1995-01-01")))
      .groupBy("n_name")
      .aggregate({ revenue: sum(discountedPrice) })
      .sort(desc("revenue")),

  q6: ({ lineitem }) =>
    lineitem
      .filter(col("l_shipdate").ge("1994-01-01").and(col("l_shipdate").lt("1995-01-01")))
      .filter(col("l_discount").between(0.05, 0.07).and(col("l_quantity").lt(24)))
      .aggregate({ revenue: sum(col("l_extendedprice").mul(col("l_discount"))) }),

  // In the worst order: the largest tables first, and last the only one that is filtered.
  q9: ({ part, supplier, lineitem, partsupp, orders, nation }) =>
    orders
      .join(lineitem, { leftOn: "o_orderkey", rightOn: "l_orderkey" })
      .join(partsupp, { leftOn: ["l_partkey", "l_suppkey"], rightOn: ["ps_partkey", "ps_suppkey"] })
      .join(supplier, { leftOn: "l_suppkey", rightOn: "s_suppkey" })
      .join(nation, { leftOn: "s_nationkey", rightOn: "n_nationkey" })
      .join(part, { leftOn: "l_partkey", rightOn: "p_partkey" })
      .filter(col("p_name").contains("green"))
      .withColumns({ nation: col("n_name"), o_year: col("o_orderdate").extract("year") })
      .groupBy("nation", "o_year")
      .aggregate({ sum_profit: sum(discountedPrice.sub(col("ps_supplycost").mul(col("l_quantity")))) })
      .sort("nation", desc("o_year")),

  join: ({ lineitem, orders }) =>
    lineitem.join(orders, { leftOn: "l_orderkey", rightOn: "o_orderkey" }).drop("l_comment", "o_comment"),
};
