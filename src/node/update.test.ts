import { expect, test } from "vitest";
import { testContext } from "../../test/support/context.js";
import { formatYaml } from "../base/yaml.js";
import { JOIN_CONFIG_PATH } from "../bootstrap/kubeadm.js";
import { planUpdate } from "./update.js";

const FLAGS = "/var/lib/kubelet/kubeadm-flags.env";
const APPLIED = "/var/lib/capd/update/applied.json";

function planOf(files: Record<string, string>, flags: Record<string, string> = {}) {
  const kubeletExtraArgs = Object.entries(flags).map(([name, value]) => ({ name, value }));
  const join = formatYaml({
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "JoinConfiguration",
    nodeRegistration: { kubeletExtraArgs },
  });
  const all = Object.entries({ ...files, [JOIN_CONFIG_PATH]: join });
  return { files: all.map(([path, text]) => ({ path, content: Buffer.from(text), append: false })) };
}

async function planned(update, inNode: Record<string, string> = {}) {
  const runtime = { getFile: async (_, path) => inNode[path] && Buffer.from(inNode[path]) };
  const { files, commands } = await planUpdate(runtime, "node", update, testContext());
  const { [`${APPLIED}.new`]: applied, ...written } = Object.fromEntries(
    files.map(({ path, content }) => [path, content.toString()]),
  );
  return { applied, written, commands };
}

test("only files that differ are written, and the kubelet is left running", async () => {
  const { written, commands } = await planned({
    original: planOf({ "/same": "1\n", "/changed": "1" }),
    desired: planOf({ "/same": "1", "/changed": "2", "/new": "3" }),
  });
  expect(written).toEqual({ "/changed": "2", "/new": "3" });
  expect(commands).toEqual([`mv ${APPLIED}.new ${APPLIED}`]);
});

test("a second update starts from the first, so it can go back to the bootstrap's file", async () => {
  const original = planOf({ "/a": "1" });
  const { applied } = await planned({ original, desired: planOf({ "/a": "2" }) });
  expect((await planned({ original, desired: original }, { [APPLIED]: applied })).written).toEqual({
    "/a": "1",
  });
});

test("arguments are added, changed and removed beside kubeadm's own, and stay text", async () => {
  const { written, commands } = await planned(
    {
      original: planOf({}, { v: "1", "max-pods": "9" }),
      desired: planOf({}, { v: "2", "cert-dir": '/$a"b' }),
    },
    { [FLAGS]: 'KUBELET_KUBEADM_ARGS="--max-pods=9 --own=x --v=1"\n' },
  );
  expect(written).toEqual({ [FLAGS]: 'KUBELET_KUBEADM_ARGS="--own=x --cert-dir=/\\$a\\"b --v=2"\n' });
  expect(commands[0]).toContain("systemctl restart kubelet");
});

test("a version changes kubeadm, the control plane and the kubelet in that order, and is noted last", async () => {
  const same = planOf({});
  const { commands } = await planned({ original: same, desired: same, version: "v1.37.0", patches: "/a b" });
  const steps = [
    /bin\/kubeadm/,
    /upgrade node.*--patches '\/a b'/,
    /bin\/kubelet/,
    /restart/,
    /\/kind\/version/,
    /^mv/,
  ];
  expect(commands).toEqual(steps.map((step) => expect.stringMatching(step)));
});

test.each([
  [
    { "/etc/kubernetes/capd-patches/etcd.json": "{}" },
    /renewal=false --patches \/etc\/kubernetes\/capd-patches$/,
  ],
  [{}, /renewal=false$/],
])("with %j in the node, kubeadm upgrades as %s", async (inNode, command) => {
  const same = planOf({});
  const { commands } = await planned({ original: same, desired: same, version: "v1.37.0" }, inNode);
  expect(commands[1]).toMatch(command);
});
