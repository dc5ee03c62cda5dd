import { expect, test } from "vitest";
import { proxyFor, proxyForNodes } from "./proxy.js";

const chosen = (url, env) => proxyFor(new URL(url), env)?.url.host;

test.each([
  ["https://a.test", { HTTPS_PROXY: "http://s.test:1", HTTP_PROXY: "http://p.test:1" }, "s.test:1"],
  ["http://a.test", { HTTPS_PROXY: "http://s.test:1", HTTP_PROXY: "http://p.test:1" }, "p.test:1"],
  ["https://a.test", { HTTP_PROXY: "http://p.test:1" }, undefined],
  ["https://a.test", { https_proxy: "low.test:1", HTTPS_PROXY: "up.test:1" }, "up.test:1"],
  ["https://a.test", { https_proxy: " low.test:1 ", HTTPS_PROXY: "" }, "low.test:1"],
  ["https://a.test", { https_proxy: "p.test:1", no_proxy: "a.test" }, undefined],
  ["https://localhost:8", { HTTPS_PROXY: "p.test:1" }, undefined],
  ["https://127.0.0.9", { HTTPS_PROXY: "p.test:1" }, undefined],
  ["https://[::1]", { HTTPS_PROXY: "p.test:1" }, undefined],
])("%s with %j goes through %s", (url, env, proxy) => {
  expect(chosen(url, env)).toBe(proxy);
});

test.each([
  ["*", "a.test", true],
  ["a.test", "a.test", true],
  ["a.test", "files.a.test", true],
  ["a.test", "aa.test", false],
  [".a.test", "files.a.test", true],
  [".a.test", "a.test", false],
  ["*.a.test", "files.a.test", true],
  ["b.test, A.Test ,", "a.test.", true],
  [",,", "a.test", false],
  ["a.test:443", "a.test", true],
  ["a.test:443", "a.test:8443", false],
  ["192.0.2.0/24", "192.0.2.7", true],
  ["192.0.2.0/30", "192.0.2.7", false],
  ["192.0.2.0/99", "192.0.2.7", false],
  ["2.7", "192.0.2.7", false],
  ["192.0.2.7:8443", "192.0.2.7:8443", true],
  ["2001:db8::/32", "[2001:db8::7]", true],
  ["[2001:db8:0::7]:443", "[2001:db8::7]", true],
  ["2001:db8::8", "[2001:db8::7]", false],
])("NO_PROXY=%s spares %s: %s", (NO_PROXY, host, spared) => {
  expect(chosen(`https://${host}`, { HTTPS_PROXY: "p.test:1", NO_PROXY })).toBe(
    spared ? undefined : "p.test:1",
  );
});

test.each([
  ["socks5://me:hunter2@p.test:1", "names a proxy over socks5://, which is not supported"],
  ["http://me:hunter2%zz@p.test:1", "is not a valid URL"],
  ["http://me:12/hunter2@p.test:1", "is not a valid URL"],
  ["http://me:hunter2@", "is not a valid URL"],
])("%s is refused without its password", (https_proxy, problem) => {
  expect(() => chosen("https://a.test", { https_proxy })).toThrow(
    expect.objectContaining({
      message: `https_proxy ${problem}`,
      remedy: expect.stringContaining("HOST:PORT"),
    }),
  );
});

test.each([
  [{ NO_PROXY: "a" }, undefined, []],
  [
    { https_proxy: "http://u:p@corp:1", no_proxy: "a" },
    { HTTPS_PROXY: "http://u:p@corp:1", NO_PROXY: "a" },
    [],
  ],
  [
    { HTTP_PROXY: "localhost.corp:1", HTTPS_PROXY: "http://u:p@127.0.0.1:1" },
    { HTTP_PROXY: "localhost.corp:1" },
    ["HTTPS_PROXY"],
  ],
  [
    { HTTP_PROXY: "localhost:1", HTTPS_PROXY: "http://[::1]:1", NO_PROXY: "a" },
    undefined,
    ["HTTP_PROXY", "HTTPS_PROXY"],
  ],
])("of %j, nodes get what they can reach", (env, variables, unreachable) => {
  expect(proxyForNodes(env)).toEqual({ variables, unreachable });
});
