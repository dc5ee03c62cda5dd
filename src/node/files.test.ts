import { expect, test } from "vitest";
import { parseToml } from "../base/toml.js";
import { nodeFiles } from "./files.js";

const CONFIG = "/etc/containerd/config.toml";
const BUNDLE = "/etc/ssl/certs/ca-certificates.crt";
const CRI = 'plugins."io.containerd.grpc.v1.cri"';
const IMAGE = {
  [CONFIG]: `version = 2\n[${CRI}]\n  restrict_oom_score_adj = false\n  ratio = 1.0\n[${CRI}.containerd]\n  snapshotter = "overlayfs"\n`,
  [BUNDLE]: "PUBLIC",
};

async function files(furnishing, mounts = []) {
  const entries = await nodeFiles(furnishing, mounts)(
    {},
    async (path) => IMAGE[path] && Buffer.from(IMAGE[path]),
  );
  return Object.fromEntries(entries.map(({ path, content }) => [path, content]));
}

test("a plain node gets no file", async () => {
  expect(await files({})).toEqual({});
});

test("roots come after the image's own, and where update-ca-certificates looks", async () => {
  expect(await files({ roots: ["ONE", "TWO\n"] })).toEqual({
    [BUNDLE]: "PUBLIC\nONE\nTWO\n",
    "/usr/local/share/ca-certificates/capd.crt": "ONE\nTWO\n",
  });
});

test("patches merge in turn, one for another version is passed over, and the lines that the entrypoint edits stay", async () => {
  const containerdPatches = [
    `[${CRI}]\nmax = 3\nname = "a"`,
    `version = 2\n[${CRI}]\nname = "b"`,
    "version = 3\nother = 1",
  ];
  const text = (await files({ containerdPatches }))[CONFIG];
  expect(parseToml(text, "t")).toEqual({
    version: 2n,
    plugins: {
      "io.containerd.grpc.v1.cri": {
        restrict_oom_score_adj: false,
        ratio: 1,
        max: 3n,
        name: "b",
        containerd: { snapshotter: "overlayfs" },
      },
    },
  });
  expect(text).toMatch(/^restrict_oom_score_adj = false$/m);
  expect(text).toMatch(/^snapshotter = "overlayfs"$/m);
});

test("mirrors go to the directory that a patch names, and the patch stays when they edit the file", async () => {
  const mirrors = [{ registry: "a.test", endpoints: ["http://b.test"] }];
  const named = await files({ mirrors, containerdPatches: [`[${CRI}.registry]\nconfig_path = "/hosts"`] });
  expect(Object.keys(named)).toEqual([CONFIG, "/hosts/a.test/hosts.toml"]);
  expect(
    parseToml((await files({ mirrors, containerdPatches: ["oom_score = 1"] }))[CONFIG], "t"),
  ).toMatchObject({
    oom_score: 1n,
    plugins: { "io.containerd.grpc.v1.cri": { registry: { config_path: "/etc/containerd/certs.d" } } },
  });
});

test.each([
  [{ roots: ["ONE"] }, "/etc/ssl", "caCertificates"],
  [{ containerdPatches: ["a = 1"] }, CONFIG, "containerdPatches"],
])("%j is never written into a mount at %s", async (furnishing, target, field) => {
  await expect(files(furnishing, [{ target }])).rejects.toThrow(`which the cluster's ${field} need`);
});

test("JSON Patches come after the others, keep whole numbers whole, and name a place that is missing", async () => {
  const edit = (path) =>
    JSON.stringify([{ op: "replace", path: `/plugins/io.containerd.grpc.v1.cri/${path}`, value: 4 }]);
  const containerdPatches = [`[${CRI}]\nmax = 3`];
  expect((await files({ containerdPatches, containerdJSONPatches: [edit("max")] }))[CONFIG]).toContain(
    "max = 4\n",
  );
  await expect(files({ containerdJSONPatches: [edit("max")] })).rejects.toThrow(
    "spec.containerdJSONPatches[0]: cannot replace",
  );
});
