// TPC-H's eight tables, by the rules of its specification.

import { Random } from "./random.ts";
import { type Dataset, TextPool } from "./text.ts";

export type ColumnType = "bigint" | "integer" | "decimal" | "date" | "string";

/** Values in column order. A decimal is a whole number of hundredths, a date a count of days since 1970. */
export type Row = (number | string)[];

export interface Table {
  name: string;
  columns: Record<string, ColumnType>;
  rows(dataset: Dataset): Generator<Row>;
}

const MS_PER_DAY = 86_400_000;

function daysSince1970(date: string): number {
  return Date.parse(date) / MS_PER_DAY;
}

const FIRST_DAY = daysSince1970("1992-01-01");
const LAST_DAY = daysSince1970("1998-12-31");
/** The day from which the data is seen: later shipments are still open. */
export const TODAY = daysSince1970("1995-06-17");

// The sizes and formulas by which TPC-H's tables refer to each other.

const SUPPLIERS_PER_PART = 4;

interface TableSizes {
  customers: number;
  orders: number;
  parts: number;
  suppliers: number;
}

function tableSizes(scale: number): TableSizes {
  const scaled = (rows: number): number => Math.max(1, Math.round(rows * scale));
  return {
    customers: scaled(150_000),
    orders: scaled(1_500_000),
    parts: scaled(200_000),
    suppliers: scaled(10_000),
  };
}

/** The key of the nth order, counted from 1. Keys are sparse: 8 of every 32 are used. */
export function orderKey(nth: number): number {
  return Math.floor(nth / 8) * 32 + (nth % 8);
}

/** The key of one of a part's suppliers, where `choice` is from 0 to 3. */
export function supplierKey(partKey: number, choice: number, suppliers: number): number {
  const stride = Math.floor(suppliers / SUPPLIERS_PER_PART) + Math.floor((partKey - 1) / suppliers);
  return ((partKey + choice * stride) % suppliers) + 1;
}

export function retailPriceInCents(partKey: number): number {
  return 90_000 + (Math.floor(partKey / 10) % 20_001) + 100 * (partKey % 1000);
}

/** Such as "Clerk#000000951". */
function numberedName(kind: string, key: number): string {
  return `${kind}#${String(key).padStart(9, "0")}`;
}

// In both lists an entry's key is its position.

const REGIONS = ["AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"];

const NATIONS = Object.entries({
  ALGERIA: "AFRICA",
  ARGENTINA: "AMERICA",
  BRAZIL: "AMERICA",
  CANADA: "AMERICA",
  EGYPT: "MIDDLE EAST",
  ETHIOPIA: "AFRICA",
  FRANCE: "EUROPE",
  GERMANY: "EUROPE",
  INDIA: "ASIA",
  INDONESIA: "ASIA",
  IRAN: "MIDDLE EAST",
  IRAQ: "MIDDLE EAST",
  JAPAN: "ASIA",
  JORDAN: "MIDDLE EAST",
  KENYA: "AFRICA",
  MOROCCO: "AFRICA",
  MOZAMBIQUE: "AFRICA",
  PERU: "AMERICA",
  CHINA: "ASIA",
  ROMANIA: "EUROPE",
  "SAUDI ARABIA": "MIDDLE EAST",
  VIETNAM: "ASIA",
  RUSSIA: "EUROPE",
  "UNITED KINGDOM": "EUROPE",
  "UNITED STATES": "AMERICA",
});

const NATION: Table = {
  name: "nation",
  columns: { n_nationkey: "bigint", n_name: "string", n_regionkey: "bigint", n_comment: "string" },
  rows: nations,
};

const REGION: Table = {
  name: "region",
  columns: { r_regionkey: "bigint", r_name: "string", r_comment: "string" },
  rows: regions,
};

function* nations(dataset: Dataset): Generator<Row> {
  const random = new Random(dataset.seed, "nation");
  const text = TextPool.of(dataset);
  for (const [key, [name, region]] of NATIONS.entries()) {
    yield [key, name, REGIONS.indexOf(region), text.cut(random, 31, 114)];
  }
}

function* regions(dataset: Dataset): Generator<Row> {
  const random = new Random(dataset.seed, "region");
  const text = TextPool.of(dataset);
  for (const [key, name] of REGIONS.entries()) yield [key, name, text.cut(random, 31, 115)];
}

const ADDRESS_CHARACTERS = [..." ,0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"];

/** The columns that customers and suppliers both begin with: key, name, address, nation, phone and balance. */
function account(random: Random, kind: "Customer" | "Supplier", key: number): Row {
  const address = Array.from({ length: random.integer(10, 40) }, () => random.pick(ADDRESS_CHARACTERS));
  const nationKey = random.integer(0, NATIONS.length - 1);
  const countryCode = nationKey + 10;
  const phone = [countryCode, random.integer(100, 999), random.integer(100, 999), random.integer(1000, 9999)];
  const balanceInCents = random.integer(-99_999, 999_999);
  return [key, numberedName(kind, key), address.join(""), nationKey, phone.join("-"), balanceInCents];
}

/** Leaves time for the slowest shipment to arrive by the calendar's last day. */
const LAST_ORDER_DAY = LAST_DAY - 151;

/** What an order and its line items must agree on. */
interface OrderOutline {
  key: number;
  date: number;
  lineCount: number;
}

function* orderOutlines({ scale, seed }: Dataset): Generator<OrderOutline> {
  const random = new Random(seed, "order outlines");
  const { orders } = tableSizes(scale);
  for (let nth = 1; nth <= orders; nth++) {
    const date = random.integer(FIRST_DAY, LAST_ORDER_DAY);
    yield { key: orderKey(nth), date, lineCount: random.integer(1, 7) };
  }
}

const RETURNED_OR_ACCEPTED = ["R", "A"];
const SHIP_INSTRUCTIONS = ["COLLECT COD", "DELIVER IN PERSON", "NONE", "TAKE BACK RETURN"];
const SHIP_MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"];

export const LINEITEM: Table = {
  name: "lineitem",
  columns: {
    l_orderkey: "bigint",
    l_partkey: "bigint",
    l_suppkey: "bigint",
    l_linenumber: "integer",
    l_quantity: "decimal",
    l_extendedprice: "decimal",
    l_discount: "decimal",
    l_tax: "decimal",
    l_returnflag: "string",
    l_linestatus: "string",
    l_shipdate: "date",
    l_commitdate: "date",
    l_receiptdate: "date",
    l_shipinstruct: "string",
    l_shipmode: "string",
    l_comment: "string",
  },
  rows: lineItems,
};

function* lineItems(dataset: Dataset): Generator<Row> {
  const random = new Random(dataset.seed, "lineitem");
  const text = TextPool.of(dataset);
  const { parts, suppliers } = tableSizes(dataset.scale);
  for (const order of orderOutlines(dataset)) {
    for (let lineNumber = 1; lineNumber <= order.lineCount; lineNumber++) {
      const partKey = random.integer(1, parts);
      const quantity = random.integer(1, 50);
      const discountPercent = random.integer(0, 10);
      const taxPercent = random.integer(0, 8);
      const shipDate = order.date + random.integer(1, 121);
      const commitDate = order.date + random.integer(30, 90);
      const receiptDate = shipDate + random.integer(1, 30);
      yield [
        order.key,
        partKey,
        supplierKey(partKey, random.integer(0, SUPPLIERS_PER_PART - 1), suppliers),
        lineNumber,
        quantity * 100,
        quantity * retailPriceInCents(partKey),
        discountPercent,
        taxPercent,
        receiptDate <= TODAY ? random.pick(RETURNED_OR_ACCEPTED) : "N",
        shipDate > TODAY ? "O" : "F",
        shipDate,
        commitDate,
        receiptDate,
        random.pick(SHIP_INSTRUCTIONS),
        random.pick(SHIP_MODES),
        text.cut(random, 10, 43),
      ];
    }
  }
}

const PRIORITIES = ["1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"];

const [PRICE, DISCOUNT, TAX, STATUS] = ["l_extendedprice", "l_discount", "l_tax", "l_linestatus"].map(
  (name) => Object.keys(LINEITEM.columns).indexOf(name),
);

export const ORDERS: Table = {
  name: "orders",
  columns: {
    o_orderkey: "bigint",
    o_custkey: "bigint",
    o_orderstatus: "string",
    o_totalprice: "decimal",
    o_orderdate: "date",
    o_orderpriority: "string",
    o_clerk: "string",
    o_shippriority: "integer",
    o_comment: "string",
  },
  rows: orders,
};

function* orders(dataset: Dataset): Generator<Row> {
  const random = new Random(dataset.seed, "orders");
  const text = TextPool.of(dataset);
  const { customers } = tableSizes(dataset.scale);
  const clerks = Math.round(1000 * Math.max(1, dataset.scale));
  const lineItems = LINEITEM.rows(dataset);
  for (const order of orderOutlines(dataset)) {
    const lines = Array.from({ length: order.lineCount }, (): Row => lineItems.next().value);
    yield [
      order.key,
      orderingCustomer(random, customers),
      orderStatus(lines),
      lines.reduce((total, line) => total + chargeInCents(line), 0),
      order.date,
      random.pick(PRIORITIES),
      numberedName("Clerk", random.integer(1, clerks)),
      0,
      text.cut(random, 19, 78),
    ];
  }
}

/** Every third customer has never ordered. */
function orderingCustomer(random: Random, customers: number): number {
  for (;;) {
    const key = random.integer(1, customers);
    if (key % 3 !== 0) return key;
  }
}

/** Open or fulfilled if all its lines are, and otherwise partial. */
function orderStatus(lines: Row[]): string {
  const status = String(lines[0][STATUS]);
  return lines.every((line) => line[STATUS] === status) ? status : "P";
}

/** Real totals drop the fraction of a cent after the discount, and again after the tax. */
function chargeInCents(line: Row): number {
  const discounted = Math.floor((Number(line[PRICE]) * (100 - Number(line[DISCOUNT]))) / 100);
  return Math.floor((discounted * (100 + Number(line[TAX]))) / 100);
}

const SEGMENTS = ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"];

const CUSTOMER: Table = {
  name: "customer",
  columns: {
    c_custkey: "bigint",
    c_name: "string",
    c_address: "string",
    c_nationkey: "bigint",
    c_phone: "string",
    c_acctbal: "decimal",
    c_mktsegment: "string",
    c_comment: "string",
  },
  rows: customerRows,
};

function* customerRows(dataset: Dataset): Generator<Row> {
  const random = new Random(dataset.seed, "customer");
  const text = TextPool.of(dataset);
  const { customers } = tableSizes(dataset.scale);
  for (let key = 1; key <= customers; key++) {
    yield [...account(random, "Customer", key), random.pick(SEGMENTS), text.cut(random, 29, 116)];
  }
}

const COLORS_IN_A_NAME = 5;

const COLORS =
  `almond antique aquamarine azure beige bisque black blanched blue blush brown burlywood burnished
  chartreuse chiffon chocolate coral cornflower cornsilk cream cyan dark deep dim dodger drab firebrick floral
  forest frosted gainsboro ghost goldenrod green grey honeydew hot indian ivory khaki lace lavender lawn lemon
  light lime linen magenta maroon medium metallic midnight mint misty moccasin navajo navy olive orange orchid
  pale papaya peach peru pink plum powder puff purple red rose rosy royal saddle salmon sandy seashell sienna
  sky slate smoke snow spring steel tan thistle tomato turquoise violet wheat white yellow`.split(/\s+/);

const TYPE_WORDS = [
  ["ECONOMY", "LARGE", "MEDIUM", "PROMO", "SMALL", "STANDARD"],
  ["ANODIZED", "BRUSHED", "BURNISHED", "PLATED", "POLISHED"],
  ["BRASS", "COPPER", "NICKEL", "STEEL", "TIN"],
];

const CONTAINER_WORDS = [
  ["JUMBO", "LG", "MED", "SM", "WRAP"],
  ["BAG", "BOX", "CAN", "CASE", "DRUM", "JAR", "PACK", "PKG"],
];

const PART: Table = {
  name: "part",
  columns: {
    p_partkey: "bigint",
    p_name: "string",
    p_mfgr: "string",
    p_brand: "string",
    p_type: "string",
    p_size: "integer",
    p_container: "string",
    p_retailprice: "decimal",
    p_comment: "string",
  },
  rows: partRows,
};

function* partRows(dataset: Dataset): Generator<Row> {
  const random = new Random(dataset.seed, "part");
  const text = TextPool.of(dataset);
  const { parts } = tableSizes(dataset.scale);
  const oneOfEach = (lists: string[][]): string => lists.map((words) => random.pick(words)).join(" ");
  for (let key = 1; key <= parts; key++) {
    const manufacturer = random.integer(1, 5);
    yield [
      key,
      partName(random),
      `Manufacturer#${manufacturer}`,
      `Brand#${manufacturer}${random.integer(1, 5)}`,
      oneOfEach(TYPE_WORDS),
      random.integer(1, 50),
      oneOfEach(CONTAINER_WORDS),
      retailPriceInCents(key),
      text.cut(random, 5, 22),
    ];
  }
}

function partName(random: Random): string {
  const colors = new Set<string>();
  while (colors.size < COLORS_IN_A_NAME) colors.add(random.pick(COLORS));
  return [...colors].join(" ");
}

const PARTSUPP: Table = {
  name: "partsupp",
  columns: {
    ps_partkey: "bigint",
    ps_suppkey: "bigint",
    ps_availqty: "integer",
    ps_supplycost: "decimal",
    ps_comment: "string",
  },
  rows: offers,
};

function* offers(dataset: Dataset): Generator<Row> {
  const random = new Random(dataset.seed, "partsupp");
  const text = TextPool.of(dataset);
  const { parts, suppliers } = tableSizes(dataset.scale);
  for (let partKey = 1; partKey <= parts; partKey++) {
    for (let choice = 0; choice < SUPPLIERS_PER_PART; choice++) {
      yield [
        partKey,
        supplierKey(partKey, choice, suppliers),
        random.integer(1, 9999),
        random.integer(100, 100_000),
        text.cut(random, 49, 198),
      ];
    }
  }
}

const REVIEWER = "Customer ";
const SUPPLIERS_PER_VERDICT = 2000;

const SUPPLIER: Table = {
  name: "supplier",
  columns: {
    s_suppkey: "bigint",
    s_name: "string",
    s_address: "string",
    s_nationkey: "bigint",
    s_phone: "string",
    s_acctbal: "decimal",
    s_comment: "string",
  },
  rows: supplierRows,
};

function* supplierRows(dataset: Dataset): Generator<Row> {
  const random = new Random(dataset.seed, "supplier");
  const text = TextPool.of(dataset);
  const { suppliers } = tableSizes(dataset.scale);
  const verdicts = chooseVerdicts(random, suppliers);
  for (let key = 1; key <= suppliers; key++) {
    const comment = text.cut(random, 25, 100);
    const verdict = verdicts.get(key);
    yield [...account(random, "Supplier", key), verdict ? withVerdict(random, comment, verdict) : comment];
  }
}

/** A few suppliers have complaints, which Q16 looks for, and as many are recommended. */
function chooseVerdicts(random: Random, suppliers: number): Map<number, string> {
  const count = Math.min(suppliers, 2 * Math.ceil(suppliers / SUPPLIERS_PER_VERDICT));
  const keys = new Set<number>();
  while (keys.size < count) keys.add(random.integer(1, suppliers));
  return new Map([...keys].map((key, index) => [key, index % 2 === 0 ? "Complaints" : "Recommends"]));
}

/** Overwrites two places in the comment, so that it is like "%Customer%Complaints%". */
function withVerdict(random: Random, comment: string, verdict: string): string {
  const last = comment.length - verdict.length;
  const reviewerAt = random.integer(0, last - REVIEWER.length);
  const verdictAt = random.integer(reviewerAt + REVIEWER.length, last);
  return overwrite(overwrite(comment, reviewerAt, REVIEWER), verdictAt, verdict);
}

function overwrite(text: string, start: number, word: string): string {
  return text.slice(0, start) + word + text.slice(start + word.length);
}

export const TABLES: Table[] = [LINEITEM, ORDERS, CUSTOMER, PART, PARTSUPP, SUPPLIER, NATION, REGION];
