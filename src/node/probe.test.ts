import { execFile } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { scratch, testContext } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { proxyIsBehind, reachable, resolves } from "./probe.js";

const address = "127.0.0.1";
/** This host stands for the node. */
const here = {
  exec: async (_, { argv: [program, ...args] }) => ({
    exitCode: 0,
    ...(await promisify(execFile)(program, args)),
  }),
};
const isLinux = process.platform === "linux";

test.runIf(isLinux)("of many targets, those that listen are reachable", async () => {
  const server = createServer().listen(0, address);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const ports = [server.address().port, await freePort()];
  const targets = Array.from({ length: 40 }, (_, index) => ({ address, port: ports[index % 2], index }));
  const found = await reachable(here, "node", targets, testContext());
  expect(found).toEqual(new Set(targets.filter(({ index }) => index % 2 === 0)));
});

test.runIf(isLinux)("a name resolves only if the server answers with no error", async () => {
  const server = createSocket("udp4").bind(0, address);
  onTestFinished(() => void server.close());
  server.on("message", (query, from) => {
    // The first label's length is the byte of a line feed.
    const known = query.includes("\nkubernetes\u0007default\u0003svc\u0000");
    server.send(
      Buffer.from([...query.subarray(0, 2), 0x81, known ? 0x80 : 0x82, ...query.subarray(4)]),
      from.port,
      address,
    );
  });
  await once(server, "listening");
  const ask = (name, port = server.address().port) =>
    resolves(here, "node", { address, port }, name, testContext());
  expect([
    await ask("kubernetes.default.svc"),
    await ask("other"),
    await ask("other", await freePort()),
  ]).toEqual([true, false, false]);
});

test.each([
  ["has written what it has heard", 1790000009, 1790000008, false],
  ["has not", 1790000007, 1790000008, true],
  ["has long passed a change over", 1789999000, 1789999001, false],
])("kube-proxy %s", async (_, written, queued, behind) => {
  const gauge = (name, family, value) =>
    `kubeproxy_sync_proxy_rules_${name}_seconds{ip_family="${family}"} ${value.toExponential()}`;
  const stdout = [
    "1790000010.000",
    gauge("last_queued_timestamp", "IPv4", queued),
    gauge("last_timestamp", "IPv4", written),
    gauge("last_timestamp", "IPv6", 0),
  ].join("\n");
  expect(await proxyIsBehind({ exec: async () => ({ exitCode: 0, stdout }) }, "node", testContext())).toBe(
    behind,
  );
});

test.runIf(isLinux).each([
  ["is starting, and writes its rules", true, 3, 3],
  ["is starting, and has written older rules", true, 3, 3, "1.7899999985e+09"],
  ["is starting, and never says so", true, 99, 15],
  ["has run for a while", false, 3, 1],
])("a kube-proxy that %s is asked accordingly", async (_, starting, writesAt, asked, before = "0") => {
  const root = scratch();
  const written = `$([ $(wc -l <calls) -lt ${writesAt} ] && echo ${before} || echo 1.79e+09)`;
  const curl = `echo >>calls; echo "kubeproxy_sync_proxy_rules_last_timestamp_seconds ${written}"
echo 'kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds{ip_family="IPv4"} 1.789999999e+09'`;
  for (const [name, text] of Object.entries({ curl, sleep: "" }))
    writeFileSync(join(root, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  const options = { cwd: root, env: { PATH: `${root}:${process.env.PATH}` } };
  const exec = async (__, { argv: [program, ...args] }) => ({
    exitCode: 0,
    ...(await promisify(execFile)(program, args, options)),
  });
  expect(await proxyIsBehind({ exec }, "node", testContext(), { starting })).toBe(false);
  expect(readFileSync(join(root, "calls"), "utf8")).toHaveLength(asked);
});
