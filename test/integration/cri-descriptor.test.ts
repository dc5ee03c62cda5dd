import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inflateRawSync } from "node:zlib";
import descriptors from "protobufjs/ext/descriptor/index.js";
import { beforeAll, describe, expect, test } from "vitest";
import { ENUMS, MESSAGES, SERVICES } from "../../src/runtime/cri/descriptor.js";
import { hasLabPrograms, LAB } from "../support/prerequisites.js";

const GZIP_HEADER = Buffer.from("1f8b08000000000002ff", "hex");

/** containerd 1.7 holds the gzipped descriptor of each protocol that it speaks. */
function descriptorIn(program: Buffer) {
  for (let at = program.indexOf(GZIP_HEADER); at >= 0; at = program.indexOf(GZIP_HEADER, at + 1)) {
    const bytes = inflateRawSync(program.subarray(at + GZIP_HEADER.length, at + 2 ** 20));
    if (!bytes.includes("\x12\x0aruntime.v1")) continue;
    const { FileDescriptorProto: type } = descriptors;
    return type.toObject(type.decode(bytes), { enums: String, arrays: true });
  }
  throw new Error("containerd holds no descriptor of runtime.v1");
}

const named = (list, name) => list.find((entry) => entry.name === name);

describe.skipIf(!hasLabPrograms())("our descriptor of CRI agrees with containerd's", () => {
  let theirs;
  beforeAll(() => void (theirs = descriptorIn(readFileSync(join(LAB, "tools/usr/bin/containerd")))));

  test("in each field's name, number and type", () => {
    const typeOf = (message, { type, typeName, label }) => {
      const name = typeName?.split(".").at(-1) ?? type.slice("TYPE_".length).toLowerCase();
      const entry = named(message.nestedType, name);
      if (entry?.options?.mapEntry && entry.field.every((part) => part.type === "TYPE_STRING")) return "map";
      return label === "LABEL_REPEATED" ? `[${name}]` : name;
    };
    const messages = theirs.messageType.map((message) => [
      message.name,
      Object.fromEntries(
        message.field.map((field) => [field.jsonName, [field.number, typeOf(message, field)]]),
      ),
    ]);
    expect(Object.fromEntries(messages)).toMatchObject(MESSAGES);
  });

  test.each(Object.entries(ENUMS))("in the values of %s", (name, values) => {
    expect(named(theirs.enumType, name).value.slice(0, values.length)).toEqual(
      values.map((value, number) => ({ name: value, number })),
    );
  });

  test.each(Object.entries(SERVICES))("in the calls of %s", (service, calls) => {
    for (const name of calls) {
      expect(named(named(theirs.service, service).method, name)).toMatchObject({
        inputType: `.runtime.v1.${name}Request`,
        outputType: `.runtime.v1.${name}Response`,
      });
    }
  });
});
