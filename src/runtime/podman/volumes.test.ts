import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { extract } from "tar-stream";
import { expect, test } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { testServer } from "../../../test/support/http.js";
import { PodmanRuntime } from "./runtime.js";

const Mounts = [
  { Type: "volume", Name: "a".repeat(64), Destination: "/var" },
  { Type: "volume", Name: "kept", Destination: "/var/lib/data/" },
  { Type: "bind", Destination: "/lib/modules" },
];
const PATHS = ["/etc/a", "/var/lib/kubelet/config.json", "/var/lib/data/b", "/various", "/lib/modules/c"];

/** An engine with one container, and the entries that were unpacked at each of its directories. */
async function engine(Version: string, hasRun: boolean) {
  const unpacked = {};
  const State = { Status: "exited", StartedAt: hasRun ? "2026-01-01T00:00:00Z" : "0001-01-01T00:00:00Z" };
  const answer = async (request) => {
    const { pathname, searchParams } = new URL(request.url, "http://engine");
    if (pathname === "/version")
      return { ApiVersion: "1.41", Version, Components: [{ Name: "Podman Engine" }] };
    if (pathname.endsWith("/info")) return { host: { security: {} }, store: {}, version: { Version } };
    if (request.method === "GET") return { Name: "n", State, Mounts, Config: {}, NetworkSettings: {} };
    for await (const entry of request.pipe(extract())) {
      (unpacked[searchParams.get("path")] ??= []).push(entry.header.name);
      await buffer(entry);
    }
    return {};
  };
  const socket = join(scratch(), "podman.sock");
  await testServer((request, response) => {
    void answer(request).then((reply) => response.end(JSON.stringify(reply)));
  }, socket);
  const runtime = new PodmanRuntime({ runtime: "podman", socket, origin: "--socket" });
  const put = (paths: string[]) =>
    runtime.putFiles(
      "n",
      paths.map((path) => ({ path, content: "x", mode: 0o600 })),
      testContext(),
    );
  return { put, unpacked };
}

test.each([
  ["5.4.0", false],
  ["6.0.0", false],
  ["5.8.2", true],
  ["4.3.1", true],
])("on Podman %s each file goes into the deepest volume over it (has run: %s)", async (version, hasRun) => {
  const { put, unpacked } = await engine(version, hasRun);
  await put(PATHS);
  expect(unpacked).toEqual({
    "/": ["etc/a", "various", "lib/modules/c"],
    "/var": ["lib/kubelet/config.json"],
    "/var/lib/data": ["b"],
  });
});

test.each(["4.3.1", "5.3.2"])(
  "on Podman %s a new volume stays empty, for the first start to fill",
  async (version) => {
    const { put, unpacked } = await engine(version, false);
    await put(PATHS);
    expect(unpacked).toEqual({
      "/": ["etc/a", "var/lib/kubelet/config.json", "various", "lib/modules/c"],
      "/var/lib/data": ["b"],
    });
  },
);

test("with one bad path, nothing is written", async () => {
  const { put, unpacked } = await engine("5.8.2", true);
  await expect(put(["/etc/a", "/var/../b"])).rejects.toMatchObject({ code: "InvalidInput" });
  expect(unpacked).toEqual({});
});
