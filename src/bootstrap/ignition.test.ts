import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { base64Url, dataUrl, ignition, inlineFile, oneShot } from "../../test/support/ignition.js";
import { compilePlan } from "./compile.js";
import { redactorFor } from "./redact.js";

const node = { hostname: "node-1", providerID: "docker:////node-1", rootless: false };
const compile = (value) => compilePlan({ format: "ignition", value }, node);
const withFile = (file) => ignition("2.3.0", { storage: { files: [{ path: "/a", ...file }] } });
const kubeadmUnit = oneShot(
  "kubeadm.service",
  "/bin/bash /etc/kubeadm.sh",
  "ConditionPathExists=/etc/kubeadm.yml",
);

test("contents are decoded to their bytes", () => {
  const content = (contents) => compile(withFile({ contents })).files[0].content;
  expect(content({ source: "data:,a+b%20%FF%0a,é" })).toEqual(Buffer.from("612b6220ff0a2cc3a9", "hex"));
  expect(content({ source: "data:text/plain;charset=utf-8;base64,aGk%3D" }).toString()).toBe("hi");
  const verification = { hash: `sha512-${createHash("sha512").update("hi").digest("hex")}` };
  expect(content({ source: base64Url(gzipSync("hi")), compression: "gzip", verification }).toString()).toBe(
    "hi",
  );
});

test("files keep their owner and mode, and append in the way of either specification", () => {
  const files = [
    inlineFile("/a", "1", { filesystem: "root", mode: 384, user: { name: "app" }, group: { id: 0 } }),
    inlineFile("/b", "2", { append: true, group: { name: "adm" }, user: {}, mode: null }),
    inlineFile("/c", "3", { append: [{ source: dataUrl("4") }] }),
    { path: "/d", append: [{ source: dataUrl("5") }] },
  ];
  const plan = compile(ignition("3.4.0", { storage: { files } }));
  expect(
    plan.files.map(({ content, mode, owner, append }) => [String(content), mode, owner, append]),
  ).toEqual([
    ["1", 0o600, "app:0", false],
    ["2", undefined, ":adm", true],
    ["34", 0o644, undefined, false],
    ["5", undefined, undefined, true],
  ]);
});

test("kubeadm's configuration is adapted as with cloud-config, and holds no Jinja", () => {
  const text =
    "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration: {name: '${NAME} {{ v1.hostname }}'}\n";
  const [adapted] = compile(withFile(inlineFile("/etc/kubeadm.yml", text))).files;
  const cloud = JSON.stringify({ write_files: [{ path: "/run/kubeadm/kubeadm.yaml", content: text }] });
  expect(adapted.content).toEqual(compilePlan({ value: Buffer.from(cloud) }, node).files[0].content);
  expect(String(adapted.content)).toMatch(/\$\{NAME\} \{\{ v1.hostname \}\}.*fail-swap-on.*maxPerCore/s);
});

test("a unit that is listed again, or in an embedded configuration, is merged", () => {
  const again = (name) => ({ name: "kubeadm.service", dropins: [{ name, contents: "[Unit]" }] });
  const append = [{ source: base64Url(ignition("2.2.0", { systemd: { units: [again("b.conf")] } })) }];
  const units = [kubeadmUnit, { name: "old.service", enable: true }, again("a.conf")];
  expect(compile(ignition("2.3.0", { systemd: { units } }, { append })).units).toEqual([
    { ...kubeadmUnit, dropIns: { "a.conf": "[Unit]", "b.conf": "[Unit]" }, bootstraps: true },
    { name: "old.service", enabled: true, dropIns: {}, bootstraps: false },
  ]);
});

test("what a container cannot do is skipped, each with its reason", () => {
  const plan = compile(
    ignition("2.3.0", {
      storage: {
        disks: [{}],
        filesystems: [{}],
        files: [inlineFile("/grub.cfg", "", { filesystem: "oem" })],
      },
      networkd: { units: [{}] },
      systemd: {
        units: [
          { name: "ntpd.service", enabled: true },
          { name: "var-lib-etcd.mount", enabled: true },
        ],
      },
    }),
  );
  expect([plan.files, plan.units]).toEqual([[], []]);
  expect(plan.skipped).toEqual(
    [
      "storage.disks",
      "storage.filesystems",
      "networkd",
      "/grub.cfg",
      "ntpd.service",
      "var-lib-etcd.mount",
    ].map((what) => expect.stringMatching(`${what} was skipped: .*a container`)),
  );
});

test("Ignition is recognised in a Secret that names no format", () => {
  expect(compilePlan({ value: withFile({}) }, node).files).toMatchObject([{ path: "/a" }]);
});

const bomb = {
  path: "/a",
  contents: { source: base64Url(gzipSync(Buffer.alloc(33 << 20))), compression: "gzip" },
};

test.each([
  ["it is not JSON", Buffer.from("hunter2")],
  ["ignition.version is not valid (expected specification 2.x or 3.x)", ignition("hunter2")],
  [
    "storage.files[0].contents has a remote source (https:)",
    withFile({ contents: { source: "https://a:hunter2@localhost/" } }),
  ],
  [
    "ignition.config.merge[0] has a remote source (s3:)",
    ignition("3.3.0", {}, { merge: [{ source: "s3://hunter2" }] }),
  ],
  ...[
    "a b.service",
    "a.service\nExecStart=hunter2",
    "$(hunter2).service",
    "../hunter2.service",
    "%n.service",
  ].map((name) => ["expected the name of a unit", ignition("3.3.0", { systemd: { units: [{ name }] } })]),
  ["not a data: URL", withFile({ contents: { source: "hunter2" } })],
  ["not base64", withFile({ contents: { source: "data:;base64,hunter2!" } })],
  ["not gzip", withFile({ contents: { source: "data:,hunter2", compression: "gzip" } })],
  [
    "verification hash",
    withFile({ contents: { source: "data:,hunter2", verification: { hash: "sha512-00" } } }),
  ],
  ["storage.files[0].path is not valid", withFile({ path: "hunter2" })],
  ["storage.files[0].mode is not valid", withFile({ mode: "hunter2" })],
  [
    "systemd.units[0].name is not valid",
    ignition("2.3.0", { systemd: { units: [{ name: "../hunter2.service" }] } }),
  ],
  [
    "storage.files[1].contents takes the unpacked data beyond 64 MiB",
    ignition("3.3.0", { storage: { files: [bomb, bomb] } }),
  ],
])("is refused, without being quoted: %s", (problem, value) => {
  expect(() => compile(value)).toThrow(problem);
  expect(() => compile(value)).not.toThrow("hunter2");
});

test("secrets in files, units and users are hidden, and the names in an error are not", () => {
  const dropins = [{ name: "a.conf", contents: '[Service]\nEnvironment="A=two words" \\\n B=swordfish\n' }];
  const redact = redactorFor(
    compile(
      ignition("2.3.0", {
        passwd: { users: [{ name: "app", passwordHash: "$6$salt$hash" }] },
        storage: {
          files: [
            inlineFile("/etc/kubeadm.sh", "#!/bin/bash\nlogin --password marlin-tango\n"),
            inlineFile("/etc/p", "barracuda"),
          ],
        },
        systemd: { units: [{ ...kubeadmUnit, dropins }] },
      }),
    ),
  );
  expect(redact("two words,swordfish,$6$salt$hash,marlin-tango,barracuda")).toBe(
    Array(5).fill("[redacted]").join(),
  );
  const error = "kubeadm.service failed: /etc/kubeadm.sh cannot read /etc/kubeadm.yml";
  expect(redact(error)).toBe(error);
});
