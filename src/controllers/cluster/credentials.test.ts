import { X509Certificate } from "node:crypto";
import { beforeEach, expect, test, vi } from "vitest";
import { parse } from "yaml";
import * as given from "../../../test/support/controller.js";
import { CapdError } from "../../base/errors.js";
import { fromBase64 } from "../../base/text.js";
import { configureLoadBalancer, enableBackup } from "../../loadbalancer/container.js";
import { clusterController } from "./controller.js";

vi.mock("../../loadbalancer/container.js", { spy: true });

beforeEach(() => {
  for (const call of [configureLoadBalancer, enableBackup]) call.mockReset().mockResolvedValue(undefined);
});

const GROUP = "controlplane.cluster.x-k8s.io";
const controlPlaneRef = { apiGroup: GROUP, kind: "KubeadmControlPlane", name: "cp" };
const daysOf = (certificate) => (Date.parse(certificate.validTo) - Date.parse(given.NOW)) / 86_400_000;
const backedUp = () => configureLoadBalancer.mock.lastCall[2].backup;

/** A new cluster whose load balancer has just started. */
function start({ kubeadm = {}, cluster = {}, own = {}, more = [], containers = [], refuse } = {}) {
  const spec = { kubeadmConfigSpec: { clusterConfiguration: kubeadm } };
  const objects = [
    given.infraCluster(own),
    given.cluster({ spec: { controlPlaneRef }, status: null }, cluster),
    given.object(`${GROUP}/v1beta2`, "KubeadmControlPlane", "cp", { spec })(),
    ...more,
  ];
  const all = [given.loadBalancer(), ...containers];
  return given.runController(clusterController, { objects, containers: all, refuse });
}

async function provision(state?) {
  const controller = await start(state);
  const provisioned = async () => {
    await controller.advance();
    expect(controller.get().status.initialization?.provisioned).toBe(true);
  };
  await vi.waitFor(provisioned, 15_000);
  return controller;
}

test.each([
  [{}, { modulusLength: 2048 }, 3650],
  [
    { encryptionAlgorithm: "ECDSA-P384", caCertificateValidityPeriodDays: 400 },
    { namedCurve: "secp384r1" },
    400,
  ],
])(
  "with %j, the CA and the kubeconfig are those that the control plane would make",
  async (kubeadm, key, days) => {
    const secrets = (await provision({ kubeadm })).list("secrets");
    const owner = { kind: "KubeadmControlPlane", uid: "KubeadmControlPlane/cp", controller: true };
    const shared = { labels: { "cluster.x-k8s.io/cluster-name": "c" }, ownerReferences: [owner] };
    expect(secrets).toMatchObject(
      ["c-ca", "c-kubeconfig"].map((name) => ({
        type: "cluster.x-k8s.io/secret",
        metadata: { name, ...shared },
      })),
    );
    const config = parse(fromBase64(secrets[1].data.value));
    expect(config).toMatchObject({
      clusters: [
        {
          name: "c",
          cluster: {
            server: "https://192.0.2.1:6443",
            "certificate-authority-data": secrets[0].data["tls.crt"],
          },
        },
      ],
      contexts: [{ name: "c-admin@c", context: { cluster: "c", user: "c-admin" } }],
      "current-context": "c-admin@c",
    });
    const [ca, admin, backup] = [
      fromBase64(secrets[0].data["tls.crt"]),
      fromBase64(config.users[0].user["client-certificate-data"]),
      enableBackup.mock.lastCall[2].cert,
    ].map((pem) => new X509Certificate(pem));
    expect([ca, admin].map(({ publicKey }) => publicKey.asymmetricKeyDetails)).toMatchObject([key, key]);
    expect([ca, admin, backup].map(daysOf)).toEqual([days, 365, 1]);
    expect([admin, backup].map((each) => each.verify(ca.publicKey))).toEqual([true, true]);
    expect([admin.subject, backup.subjectAltName]).toEqual([
      "O=system:masters\nCN=kubernetes-admin",
      "IP Address:192.0.2.1, DNS:kubernetes",
    ]);
  },
);

test("the cluster is not provisioned before the backup server answers", async () => {
  enableBackup.mockImplementation(() => new Promise(() => {}));
  const controller = await start();
  await vi.waitFor(() => expect(controller.list("secrets")).toHaveLength(2), 15_000);
  await controller.advance();
  expect(controller.get().status.initialization).toBeUndefined();
});

test("the backup server goes once the control plane is initialized", async () => {
  const controller = await provision();
  expect(backedUp()).toBe(true);
  await controller.change({ status: { initialization: { controlPlaneInitialized: true } } }, "clusters");
  expect(backedUp()).toBe(false);
});

// prettier-ignore
test.each([
  ["the user has given a CA", { more: [given.secret("c-ca", "theirs")] }],
  ["the user has given a kubeconfig", { more: [given.kubeconfig()] }],
  ["the control plane is of another kind", { cluster: { spec: { controlPlaneRef: { kind: "K0sControlPlane" } } } }],
  ["the control plane does not exist", { cluster: { spec: { controlPlaneRef: { name: "other" } } } }],
  ["its algorithm is unknown", { kubeadm: { encryptionAlgorithm: "ML-DSA" } }],
  ["the endpoint is elsewhere", { own: { spec: { controlPlaneEndpoint: { host: "api.test" } } } }],
  ["HAProxy has the user's template", { own: { spec: { loadBalancer: { customHAProxyConfigTemplateRef: { name: "t" } } } } }],
  ["the cluster has nodes", { containers: [given.nodeContainer()] }],
  ["core has it as provisioned", { cluster: { status: { initialization: { infrastructureProvisioned: true } } } }],
])("all is left to the control plane when %s", async (_, state) => {
  const { writes } = await provision(state);
  expect(writes).not.toContain("post secrets");
  expect(enableBackup).not.toHaveBeenCalled();
});

test.each([
  ["may not create Secrets", (request) => request === "POST secrets" && new CapdError("Forbidden", "no")],
  [
    "has an HAProxy that is too old",
    () => void enableBackup.mockRejectedValue(new CapdError("CommandFailed", "no")),
  ],
])("a manager that %s provisions the cluster with no backup server", async (_, refuse) => {
  await provision({ refuse });
  expect(backedUp()).toBe(false);
});
