import { expect, test } from "vitest";
import { substitute } from "./variables.js";

test.each([
  ["${A} ${ A } ${EMPTY}.", "a a ."],
  ["${A:=d} ${B:=d} ${B=d} ${EMPTY:-d} ${B:=}.", "a d d d ."],
  ['${B:=["10.0.0.0/8"]} ${B:=:8443}', '["10.0.0.0/8"] :8443'],
  ["${B:=x${A}y} ${A:=${MISSING}}", "xay a"],
  ["$A $$ $${A} $(A)", "$A $$ ${A} $(A)"],
  ["${TRICKY} ${constructor:=d}", "${A} $& d"],
])("%s becomes %s", (text, expected) => {
  expect(substitute(text, { A: "a", EMPTY: "", TRICKY: "${A} $&" }, "f").text).toBe(expected);
});

test("every missing variable is reported at once, with its line", () => {
  expect(() => substitute("${A}\n${B} ${A}", {}, "in.yaml")).toThrow(
    "in.yaml: variables with no value: A (line 1), B (line 2)",
  );
});

test.each(["x\n${A", "x\n${A%%.*}", "x\n${}"])("%j is refused with its line", (text) => {
  expect(() => substitute(text, { A: "a" }, "in.yaml")).toThrow("in.yaml:2: a variable is neither");
});
