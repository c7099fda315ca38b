import { FIRST_DAY, LAST_DAY } from "./calendar.ts";
import { orderKey, tableSizes } from "./keys.ts";
import { Random } from "./random.ts";
import type { Dataset } from "./table.ts";

/** Leaves time for the slowest shipment to arrive by the calendar's last day. */
const LAST_ORDER_DAY = LAST_DAY - 151;

/** What an order and its line items must agree on. */
interface OrderOutline {
  key: number;
  date: number;
  lineCount: number;
}

export function* orderOutlines({ scale, seed }: Dataset): Generator<OrderOutline> {
  const random = new Random(seed, "order outlines");
  const { orders } = tableSizes(scale);
  for (let nth = 1; nth <= orders; nth++) {
    const date = random.integer(FIRST_DAY, LAST_ORDER_DAY);
    yield { key: orderKey(nth), date, lineCount: random.integer(1, 7) };
  }
}
