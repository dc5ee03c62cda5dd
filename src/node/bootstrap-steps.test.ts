import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/context.js";
import { NAME_PAUSE_IMAGE, RESTART_JOINING_KUBELET } from "./bootstrap-scripts.js";
import { stepsOf } from "./bootstrap-steps.js";

test("users take no step of their own, so a record from a release that skipped them names the same step", () => {
  const users = [{ name: "ada", groups: [], sshKeys: [], passwordHash: "$6$hash" }];
  const plan = { earlyCommands: ["early"], users, files: [], commands: ["late"], skipped: [] };
  expect(stepsOf(plan, "/b").map(({ title }) => title)).toEqual([
    "early",
    "set up 1 user and write 0 files",
    "late",
  ]);
});

test.runIf(process.platform === "linux").each([
  ["is signed at the third look", "[ $looks -lt 3 ] || echo jws-kubeconfig-abcdef", 3],
  ["cannot be reached", "exit 7", 1],
])("a join waits for its token's signature, when cluster-info %s", (_, answer, looks) => {
  const root = scratch();
  const curl = `#!/bin/sh\necho "$*" >>calls\nlooks=$(wc -l <calls)\necho jws-kubeconfig-others\n${answer}\n`;
  writeFileSync(join(root, "curl"), curl, { mode: 0o755 });
  const bootstrapToken = { apiServerEndpoint: "[fd00::1]:6443", token: "abcdef.0123456789abcdef" };
  const content = Buffer.from(JSON.stringify({ kind: "JoinConfiguration", discovery: { bootstrapToken } }));
  const files = [{ path: "/run/kubeadm/kubeadm-join-config.yaml", content, append: false }];
  const [{ script }] = stepsOf({ earlyCommands: [], files, commands: [], skipped: [] }, root);
  // Less the lines that write to the node's own /run.
  const wait = script.slice(script.indexOf("for _ in"));
  execFileSync("sh", ["-ec", wait], { cwd: root, env: { PATH: `${root}:${process.env.PATH}` } });
  const calls = readFileSync(join(root, "calls"), "utf8").trim().split("\n");
  expect(calls).toHaveLength(looks);
  expect(calls[0]).toContain("https://[fd00::1]:6443/api/v1/namespaces/kube-public/configmaps/cluster-info");
  expect(script).not.toContain("0123456789abcdef");
});

test.each([
  [{ kind: "InitConfiguration" }, true, false],
  [{ kind: "JoinConfiguration", controlPlane: {} }, true, true],
  [{ kind: "JoinConfiguration" }, false, false],
])("for %j, naming the pause image is %s, and restarting the kubelet %s", (document, names, restarts) => {
  const files = [
    { path: "/run/kubeadm/kubeadm.yaml", content: Buffer.from(JSON.stringify(document)), append: false },
  ];
  const [{ script }] = stepsOf({ earlyCommands: [], files, commands: [], skipped: [] }, "/b");
  expect(script.includes(NAME_PAUSE_IMAGE)).toBe(names);
  expect(script.includes(RESTART_JOINING_KUBELET)).toBe(restarts);
});

test.runIf(process.platform === "linux").each([
  [["pause:3.10", "etcd:3.6.4-0"], "registry.k8s.io/pause:3.10 registry.k8s.io/pause:3.10.1\n"],
  [["pause:3.10", "pause:3.10.1"], ""],
  [["etcd:3.6.4-0"], ""],
])("in a node with %j, kubeadm's pause image is tagged as %j", (images, tagged) => {
  const root = scratch();
  const list = (names) => `printf 'registry.k8s.io/%s\\n' ${names.join(" ")}`;
  const programs = {
    kubeadm: list(["etcd:3.6.4-0", "pause:3.10.1"]),
    ctr: `if [ "$4" = tag ]; then echo "$5 $6" >>tags; else ${list(images)}; fi`,
    tags: "",
  };
  for (const [name, text] of Object.entries(programs))
    writeFileSync(join(root, name), text && `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  execFileSync("sh", ["-ec", NAME_PAUSE_IMAGE], { cwd: root, env: { PATH: `${root}:${process.env.PATH}` } });
  expect(readFileSync(join(root, "tags"), "utf8")).toBe(tagged);
});

test.runIf(process.platform === "linux").each([
  ["its API server answers", "exit 0", "try-restart kubelet\n"],
  ["it has its certificate", "touch kubelet-client-current.pem", ""],
  ["the run ends", "echo failed >record.json", ""],
])("the watch over a joining kubelet ends when %s", (_, atThirdLook, restarts) => {
  const root = scratch();
  const files = {
    curl: `#!/bin/sh\necho "$*" >>calls\n[ $(wc -l <calls) -lt 3 ] || ${atThirdLook}\nexit 7\n`,
    systemctl: '#!/bin/sh\necho "$*" >>restarts\n',
    sleep: "#!/bin/sh\n",
    restarts: "",
    "record.json": '{"state":"running"}',
    "kube-apiserver.yaml":
      "    kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint: '[fd00::2]:6443'\n",
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text, { mode: 0o755 });
  const script = RESTART_JOINING_KUBELET.replaceAll(
    /\/(var\/lib\/kubelet\/pki|etc\/kubernetes\/manifests)/g,
    ".",
  );
  execFileSync("sh", ["-ec", `${script}\nwait`], {
    cwd: root,
    env: { PATH: `${root}:${process.env.PATH}`, dir: "." },
  });
  const read = (name) => readFileSync(join(root, name), "utf8");
  expect(read("calls").match(/https:.*/g)).toEqual(Array(3).fill("https://[fd00::2]:6443/readyz"));
  expect(read("restarts")).toBe(restarts);
});
