import { expect, test } from "vitest";
import { testContext } from "../../test/support/context.js";
import { pullImage } from "./pull.js";

const login = (password) => ({ registry: "a.io", username: "ann", password });
const pull = (request) => pullImage({ image: "a.io/app:1", ...request }, testContext());

test("the user's own login is read only when no given one matches, and none is tried last", async () => {
  const sent = async (logins) => {
    const passwords = [];
    const attempt = async (tried) => (passwords.push(tried?.password), tried && "unauthorized");
    await pull({ logins, userLogins: async () => login("own"), attempt });
    return passwords;
  };
  expect(await sent([login("one"), login("two")])).toEqual(["one", "two", undefined]);
  expect(await sent([{ ...login("one"), registry: "b.io" }])).toEqual(["own", undefined]);
});

test("a wrong tag behind a good login is not blamed on the login", async () => {
  const attempt = async (tried) => (tried ? "manifest for a.io/app:1 not found" : "pull access denied");
  await expect(pull({ logins: [login("good")], attempt })).rejects.toMatchObject({
    message: expect.stringMatching(/not found$/),
    remedy: expect.not.stringContaining("login"),
  });
});

test("an image's name is not taken for a refusal", async () => {
  const attempt = async () => "manifest for a.io/authenticator:1 not found";
  await expect(pull({ image: "a.io/authenticator:1", attempt })).rejects.toThrow(/not found$/);
});

test("a secret that the registry repeats is left out", async () => {
  const attempt = async () => "unauthorized: hunter2, YW5uOmh1bnRlcjI=";
  await expect(pull({ logins: [login("hunter2")], attempt })).rejects.toThrow(
    "unauthorized: [redacted], [redacted] (",
  );
});
