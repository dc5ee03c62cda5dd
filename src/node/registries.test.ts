import { expect, test } from "vitest";
import { toBase64 } from "../base/text.js";
import { CONTAINERD_CONFIG, loginFiles, mirrorFiles } from "./registries.js";

const ONE = [{ registry: "a.io", endpoints: ["http://m"] }];
const SETTING = '  config_path = "/etc/containerd/certs.d"\n';
const TABLE = '[plugins."io.containerd.grpc.v1.cri".registry]\n';
const filesOf = (mirrors, config?) =>
  Object.fromEntries(mirrorFiles(mirrors)(config).map(({ path, content }) => [path, content]));

test("each registry gets one file, with each endpoint once and in order", () => {
  const { [CONTAINERD_CONFIG]: _, ...files } = filesOf([
    { registry: "docker.io", endpoints: ["https://z/v2/hub/", "http://a:5000"], insecure: true },
    { registry: "index.docker.io", endpoints: ["http://a:5000/"] },
    { registry: "*", endpoints: ['https://m/a"]é'] },
    { registry: "direct.io:5000", endpoints: [] },
  ]);
  const can = '  capabilities = ["pull", "resolve"]\n';
  expect(files).toEqual({
    "/etc/containerd/certs.d/docker.io/hosts.toml": `[host."https://z/v2/hub"]\n${can}  skip_verify = true\n  override_path = true\n\n[host."http://a:5000"]\n${can}`,
    "/etc/containerd/certs.d/_default/hosts.toml": `[host."https://m/a%22]%C3%A9"]\n${can}`,
    "/etc/containerd/certs.d/direct.io:5000/hosts.toml": "[host]\n",
  });
});

test.each([
  ["version = 2\n[a]\n  b = 1", `version = 2\n[a]\n  b = 1\n${TABLE}${SETTING}`],
  ["version = 3\n", `version = 3\n\n[plugins."io.containerd.cri.v1.images".registry]\n${SETTING}`],
  [`version = 2\n${TABLE}  config_path = ''\n[a]\n`, `version = 2\n${TABLE}${SETTING}[a]\n`],
  [
    `version = 2\n${TABLE}config_path = '/etc/containerd/certs.d:/other'\n`,
    `version = 2\n${TABLE}${SETTING}`,
  ],
])("containerd's configuration %j gains the directory and keeps its other lines", (config, edited) => {
  expect(filesOf(ONE, config)[CONTAINERD_CONFIG]).toBe(edited);
});

test("an image's own directory is used, and its old-style mirrors are refused", () => {
  const own = `version = 2\n${TABLE}config_path = "/mine/"\n`;
  expect(Object.keys(filesOf(ONE, own))).toEqual(["/mine/a.io/hosts.toml"]);
  expect(() => filesOf(ONE, TABLE.replace("]", '.mirrors."b.io"]'))).toThrow("sets registry.mirrors");
});

test.each(["", "..", "../etc", "a/b", "https://a.io", "a.io\n", "*.a.io", "_default"])(
  "%j is no registry",
  (registry) => {
    expect(() => mirrorFiles([{ registry, endpoints: [] }])).toThrow(
      "spec.registryMirrors[0].registry is not",
    );
  },
);

test.each([
  "m:5000",
  "ftp://m",
  "http://",
  "http://ann:hunter2@m",
  "http://m?a",
  'http://m"',
  "http://m\n[a]",
])("%j is no endpoint", (endpoint) => {
  expect(() => mirrorFiles([{ registry: "a.io", endpoints: [endpoint] }])).toThrow(
    /^spec.registryMirrors\[0].endpoints\[0] is not an http:\/\/ or https:\/\/ URL with no login, query or fragment$/,
  );
});

test("the kubelet gets the first password for each key, for root's eyes alone", () => {
  const [file] = loginFiles([
    { registry: "https://index.docker.io/v1/", username: "a", password: "1" },
    { registry: "docker.io", username: "b", password: "2" },
    { registry: "c.io/team/", username: "c", password: '"3' },
  ]);
  expect({ ...file, content: JSON.parse(file.content) }).toEqual({
    path: "/var/lib/kubelet/config.json",
    mode: 0o600,
    content: { auths: { "docker.io": { auth: toBase64("a:1") }, "c.io/team/": { auth: toBase64('c:"3') } } },
  });
  expect(loginFiles([{ registry: "d.io", identityToken: "t" }])).toEqual([]);
});
