import { expect, test } from "vitest";
import { toBase64 } from "../base/text.js";
import { loginsFor, parseLogins } from "./credentials.js";

test("both kinds of Secret are read, and auth wins over the plain fields", () => {
  const auths = {
    a: { auth: toBase64("ann:p:ä\nss"), username: "old", password: "old" },
    b: { username: "bob", password: "word", email: "b@example.com" },
    c: { auth: toBase64("cat:"), identitytoken: "token" },
    empty: {},
  };
  for (const config of [{ auths }, auths]) {
    expect(parseLogins(JSON.stringify(config), "s")).toEqual([
      { registry: "a", username: "ann", password: "p:ä\nss" },
      { registry: "b", username: "bob", password: "word" },
      { registry: "c", username: "cat", identityToken: "token" },
    ]);
  }
});

test.each([
  ['{"auths": hunter2', "it is not a JSON object"],
  ['["hunter2"]', "it is not a JSON object"],
  ['{"auths": "hunter2"}', '"auths" is not an object'],
  ['{"auths": {"a": {}, "hunter2": "hunter2"}}', "entry 2 is not an object"],
  ['{"a": {"password": ["hunter2"]}}', "entry 1 has a field that is not a string"],
  ['{"a": {"auth": "hunter2"}}', 'entry 1 has an "auth" that is not the base64 of USER:PASSWORD'],
])("%s is refused without a quotation", (text, reason) => {
  expect(() => parseLogins(text, "the Secret s")).toThrow(
    expect.objectContaining({
      code: "InvalidInput",
      message: `cannot read the registry logins in the Secret s: ${reason}`,
      cause: undefined,
    }),
  );
});

test.each([
  ["https://index.docker.io/v1/", "busybox:1", true],
  ["docker.io", "index.docker.io/team/app", true],
  ["registry-1.docker.io", "team/app@sha256:12", true],
  ["docker.io/library", "busybox", true],
  ["docker.io", "localhost/app", false],
  ["docker.io", "docker.io.example.com/app", false],
  ["team", "team/app", false],
  ["http://Example.com:5000/v2/", "example.com:5000/app:1", true],
  ["example.com/v1", "example.com/app", true],
  ["example.com", "example.com:5000/app", false],
  ["example.com:5000", "example.com/app", false],
  ["example.com", "exampleXcom.org/app", false],
  ["example.com", "other.org/example.com/app", false],
  ["example.com/team", "example.com/team/app", true],
  ["example.com/team", "example.com/other/app", false],
  ["example.com/team/", "example.com/teammate/app", false],
  ["*.example.com", "eu.example.com/app", true],
  ["*.example.com", "a.eu.example.com/app", false],
  ["*.example.com", "example.com/app", false],
  ["[fd00::1]:5000", "[fd00::1]:5000/app", true],
  ["", "busybox", false],
])("the key %j and the image %j match: %s", (registry, image, matches) => {
  expect(loginsFor(image, [{ registry }]).length === 1).toBe(matches);
});

test("the longest path comes first, and a wildcard last", () => {
  const logins = ["*.example.com", "eu.example.com", "eu.example.com/team"].map((registry) => ({ registry }));
  expect(loginsFor("eu.example.com/team/app", logins)).toEqual(logins.toReversed());
});
