// Between JSON and the other types. A nested value is converted part by part.

import { exactTypeName } from "../../../columns/type-names.ts";
import { type DataType, isJson, isNested, JSON_TEXT } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/json-kernels.ts";
import { AS_ARRAY, AS_JSON, AS_KEYS, AS_OBJECT, AS_TEXT } from "../../../kernels/families/json/layout.ts";
import { WHEN } from "../../branching.ts";
import { defineByRow, RowFault } from "../../by-row.ts";
import { castTo, tryCastTo } from "../../casts/cast.ts";
import { inTemplate } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import { family } from "../../families.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { constantOf, literalOf } from "../../types/constants.ts";
import { BOOL, FLOAT64, isNumber, STRING } from "../../types/exact-types.ts";
import { isRow, membersOf, structOf } from "../../types/members.ts";
import { relabeled, widen } from "../../types/widen.ts";
import { asDocument, byKey, eachValue, IS_VALID, ITEMS, MEMBERS, read } from "./documents.ts";

const QUOTE = defineOperation({
  name: "json_quote",
  run: ({ machine, state, to, inputs: [text], rows }) =>
    kernelsOf(machine).quoteStrings(state, to.values, text.values, rows),
});

/** Fails for any value. */
const MISFIT = defineByRow<[null]>("json_misfit", [() => null], () => () => RowFault.MALFORMED);

/** Conditions and results in turn, and the result for other rows. The results have one type. */
function choose(...inputs: Expression[]): Expression {
  return callOf(WHEN, inputs[1].type, inputs, { template: `$${inputs.length - 1}` });
}

function isNull(input: Expression): Expression {
  return bindCall("isNull", [input]);
}

export function unlessNull(original: Expression, made: Expression): Expression {
  return choose(isNull(original), constantOf(made.type, null), made);
}

/** For text that is known to be JSON. */
function asJson(text: Expression): Expression {
  return relabeled(text, JSON_TEXT);
}

/** Null if any part is. */
function joined(parts: readonly (Expression | string)[]): Expression {
  return bindCall(
    "concatStrict",
    parts.map((part) => (typeof part === "string" ? literalOf(part) : part)),
  );
}

function bracketed(
  [open, close]: string,
  entries: readonly (readonly (Expression | string)[])[],
): Expression {
  return asJson(
    joined([open, ...entries.flatMap((entry, place) => (place > 0 ? [",", ...entry] : entry)), close]),
  );
}

function entryOf(value: Expression): Expression {
  return bindCall("coalesce", [widen(toJson(value), STRING), literalOf("null")]);
}

function keyOf(key: Expression): Expression {
  const refused = callOf(MISFIT, STRING, [literalOf(true)], {
    mayFail: true,
    template: "A JSON object",
    needs: "keys that are not null",
  });
  return bindCall("coalesce", [callOf(QUOTE, STRING, [castTo(key, STRING)], {}), refused]);
}

export function arrayOf(values: readonly Expression[]): Expression {
  return bracketed(
    "[]",
    values.map((value) => [entryOf(value)]),
  );
}

export function objectOf(keys: readonly Expression[], values: readonly Expression[]): Expression {
  return bracketed(
    "{}",
    values.map((value, place) => [keyOf(keys[place]), ":", entryOf(value)]),
  );
}

function listed(brackets: string, list: Expression, entry: (item: Expression) => Expression): Expression {
  const nested = family("nested");
  const entries = nested.joined("JSON", nested.each([list], entry), literalOf(","));
  return unlessNull(list, bracketed(brackets, [[bindCall("coalesce", [entries, literalOf("")])]]));
}

/** Parts of a float's text in SQL, and what they are in JSON. */
const FLOAT_SPELLINGS = { "+": "", inf: "Infinity", nan: "NaN" };

export function toJson(input: Expression): Expression {
  const { type } = input;
  if (isJson(type)) return read(asDocument("JSON", input), [], AS_JSON);
  switch (type.kind) {
    case "null":
      return widen(input, JSON_TEXT);
    case "bool":
    case "int":
    case "decimal":
    case "wideDecimal":
      return asJson(castTo(input, STRING));
    case "float":
      return asJson(
        Object.entries(FLOAT_SPELLINGS).reduce(
          (text, spellings) => bindCall("replace", [text, ...spellings.map((one) => literalOf(one))]),
          castTo(castTo(input, FLOAT64), STRING),
        ),
      );
    case "list":
      return listed("[]", input, entryOf);
    case "map": {
      const members = [
        { name: "key", type: type.key },
        { name: "value", type: type.value },
      ];
      return listed("{}", family("nested").entriesOf("JSON", input), (entry) => {
        const [key, value] = membersOf(entry, members);
        return joined([keyOf(key), ":", entryOf(value)]);
      });
    }
    case "struct": {
      const values = membersOf(input, type.members);
      const names = type.members.map(({ name }) => literalOf(name));
      return unlessNull(input, isRow(type) ? arrayOf(values) : objectOf(names, values));
    }
    case "union":
      return asJson(castTo(input, STRING));
    default:
      return callOf(QUOTE, JSON_TEXT, [castTo(input, STRING)], {});
  }
}

/** A key that an object lacks gives a null, and one that the type lacks is passed over. */
export function fromJson(document: Expression, type: DataType, orNull: boolean): Expression {
  const text = read(document, [], AS_TEXT);
  if (isJson(type)) return unlessNull(text, read(document, [], AS_JSON));
  const cast = orNull ? tryCastTo : castTo;
  if (!isNested(type)) {
    const digits = ["false", "true"].flatMap((word, digit) => [
      bindCall("eq", [text, literalOf(word)]),
      literalOf(`${digit}`),
    ]);
    return cast(isNumber(type) ? choose(...digits, text) : text, type);
  }
  const container = read(document, [], type.kind === "list" ? AS_ARRAY : AS_OBJECT);
  let value: Expression;
  if (type.kind === "list")
    value = eachValue(container, [ITEMS], (item) => fromJson(item, type.item, orNull));
  else if (type.kind === "map") {
    const keys = cast(read(container, [], AS_KEYS), { kind: "list", item: type.key });
    value = family("nested").checkedMapOf(
      "cast()",
      keys,
      eachValue(container, [MEMBERS], (member) => fromJson(member, type.value, orNull)),
    );
  } else {
    const members = type.members.map(({ name, type }) =>
      fromJson(read(container, [byKey(name)], AS_JSON), type, orNull),
    );
    value = unlessNull(
      container,
      structOf(
        type.members.map(({ name }) => name),
        members,
      ),
    );
  }
  if (orNull) return value;
  const template = `cast($0, ${inTemplate(exactTypeName(type))})`;
  return choose(isNull(container), callOf(MISFIT, type, [text], { mayFail: true, template }), value);
}

/** To JSON, or from it. */
export function castJson(input: Expression, type: DataType, orNull: boolean): Expression {
  if (input.type.kind !== "string") return toJson(input);
  const text = orNull
    ? choose(callOf(IS_VALID, BOOL, [input], {}), input, constantOf(input.type, null))
    : input;
  const document = asDocument("cast()", text);
  return isJson(type) ? document : fromJson(document, type, orNull);
}
