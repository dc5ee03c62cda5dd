import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { scratch } from "../../../test/support/context.js";
import { readTextFiles } from "../../base/text-files.js";
import { readObjects } from "./manifests.js";
import { nodeImagesOf } from "./render.js";

const CLUSTER =
  "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata:\n  name: dev\nnote: |\n  é\n  two\n";
const OBJECT = {
  apiVersion: "cluster.x-k8s.io/v1beta2",
  kind: "Cluster",
  metadata: { name: "dev" },
  note: "é\ntwo\n",
};
const inline = (text) => [{ source: "in.yaml", text }];

async function read(content) {
  const path = join(scratch(), "in.yaml");
  writeFileSync(path, content);
  return readObjects(await readTextFiles([path]), {}, {}).map(({ object }) => object);
}

test.each([
  ["CRLF", CLUSTER.replaceAll("\n", "\r\n")],
  ["a byte-order mark", `\uFEFF${CLUSTER}`],
  ["UTF-16", Buffer.from(`\uFEFF${CLUSTER}`, "utf16le")],
  ["big-endian UTF-16 with no mark", Buffer.from(CLUSTER, "utf16le").swap16()],
  ["empty documents and comments", `---\n# one\n---\n${CLUSTER}---\n`],
  ["JSON", JSON.stringify(OBJECT, undefined, "\t")],
  ["anchors", CLUSTER.replace("  name: dev", "  <<: {name: &name dev}\n  name: *name")],
  ["an empty List", `${CLUSTER}---\napiVersion: v1\nkind: List\nitems:\n`],
  ["a List", JSON.stringify({ apiVersion: "v1", kind: "List", items: [OBJECT] })],
])("a file with %s gives the same object", async (_, content) => {
  expect(await read(content)).toEqual([OBJECT]);
});

test.each([
  [Buffer.from(CLUSTER, "latin1"), "in.yaml:6: not UTF-8"],
  [
    `${CLUSTER}---\nkind: Secret\nmetadata: {name: 7}`,
    "in.yaml:9: not a Kubernetes object: it has no text for apiVersion, metadata.name",
  ],
  [
    `kind: List\nitems:\n- ${JSON.stringify(OBJECT)}\n# the next\n- kind: Secret\n`,
    "in.yaml:5: not a Kubernetes object",
  ],
  [CLUSTER.replace("Cluster", "cluster"), "in.yaml, only cluster (cluster.x-k8s.io/v1beta2)"],
  [CLUSTER.replace("dev", "${TEAM}"), "TEAM (line 4)"],
])("bad input %# is refused with its place", async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test("a directory gives its manifests in order, and - gives standard input", async () => {
  const directory = scratch();
  for (const name of ["b.yml", "a.json", "README.md", ".hidden.yaml"])
    writeFileSync(join(directory, name), name);
  const files = await readTextFiles([directory, "-"], Readable.from([Buffer.from("piped")]));
  expect(files.map(({ text }) => text)).toEqual(["a.json", "b.yml", "piped"]);
  mkdirSync(join(directory, "empty"));
  await expect(readTextFiles([join(directory, "empty")])).rejects.toThrow("holds no .yaml");
});

test("flags set clusterctl's variables, before the environment, and one with no effect is refused", () => {
  const template = CLUSTER.replace(
    "dev",
    "${CLUSTER_NAME}-${WORKER_MACHINE_COUNT}-${CONTROL_PLANE_MACHINE_COUNT}",
  );
  const env = { CLUSTER_NAME: "env", WORKER_MACHINE_COUNT: "9" };
  expect(readObjects(inline(template), { workers: 0 }, env)[0].object.metadata.name).toBe("env-0-1");
  expect(() => readObjects(inline(CLUSTER), { workers: 2 }, {})).toThrow("--workers has no effect");
  expect(readObjects(inline(CLUSTER), { name: "dev" }, {})).toHaveLength(1);
});

test("node images are fetched beforehand only where the files leave no doubt", () => {
  const object = (kind, spec) =>
    `---\n${JSON.stringify({ apiVersion: "x/v1", kind, metadata: { name: "a" }, spec })}\n`;
  const images = (spec) =>
    nodeImagesOf(
      {
        manifests: readObjects(
          inline(CLUSTER + object("Machine", { version: "v1.2.3" }) + object("DockerMachine", spec)),
          {},
          {},
        ),
      },
      [],
    );
  expect([images({}), images({ customImage: "mine" })]).toEqual([["kindest/node:v1.2.3"], []]);
});
