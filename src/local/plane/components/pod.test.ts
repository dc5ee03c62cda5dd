import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { createAuthority } from "../../../base/certificates.js";
import { systemClock } from "../../../base/clock.js";
import { objectsFor } from "./objects.js";
import { MANAGER_IMAGE } from "../../providers/sources.js";
import { accountDirectory, mountedFiles, processOf } from "./pod.js";
import { findObject, parseProvider } from "../../providers/provider.js";

const COMPONENTS = `
{apiVersion: v1, kind: Secret, metadata: {name: settings}, stringData: {region: west, key: k}}
---
{apiVersion: v1, kind: Service, metadata: {name: hooks}, spec: {ports: [{port: 443, targetPort: hooks}]}}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: issuer}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving}, spec: {secretName: tls}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things}
spec: {conversion: {webhook: {clientConfig: {service: {name: hooks, path: /convert}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: m, namespace: mine, labels: {cluster.x-k8s.io/provider: control-plane-mine}}
spec:
  template:
    spec:
      securityContext: {runAsUser: 65532, runAsGroup: 7}
      containers:
        - name: manager
          image: localhost/mine:v0.3.1
          args: [--leader-elect, "--region=$(REGION)"]
          ports: [{name: hooks, containerPort: 9444}]
          env:
            - {name: REGION, valueFrom: {secretKeyRef: {name: settings, key: region}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tmp/certs}
            - {name: settings, mountPath: /etc/key, subPath: key}
            - {name: engine, mountPath: /engine.sock}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: tls}}
        - {name: settings, secret: {secretName: settings}}
        - {name: engine, hostPath: {path: /var/run/docker.sock}}
`;

test("the Pod's own fields and earlier variables are filled in as by a kubelet", () => {
  const more = `
            - {name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: BOTH, value: "$(NS)/$(POD_NAME) $$(NS) $(UID) $(constructor)"}
          volumeMounts:`;
  const text = COMPONENTS.replace("\n          volumeMounts:", () => more).replace(
    "--region=$(REGION)",
    "$(NS)",
  );
  const { env, args } = processOf(parseProvider(text, "f"), "");
  expect([env.BOTH, args, "UID" in env]).toEqual(["mine/m $(NS) $(UID) $(constructor)", ["mine"], false]);
});

const ACCOUNT = { type: "volume", target: "/var/run/secrets/kubernetes.io/serviceaccount" };

test.each([
  ["/tmp/certs", "/var/run/secrets/tls/", ["/var/run/secrets/tls"]],
  ["/etc/key", "/run/secrets/cloud/key", ["/run/secrets/cloud"]],
  ["/etc/key", `${ACCOUNT.target}/key`, []],
  ["/tmp/certs", "/run/secrets-of-mine", []],
])("with %s moved to %s, what an engine's /run/secrets would hide is in volumes", (from, to, more) => {
  const { mounts } = processOf(parseProvider(COMPONENTS.replace(from, to), "f"), "");
  expect(mounts.filter(({ type }) => type === "volume").map(({ target }) => target)).toEqual([
    ACCOUNT.target,
    ...more,
  ]);
});

test("our manager has no mount behind the link /var/run", () => {
  const text = COMPONENTS.replace("localhost/mine:v0.3.1", MANAGER_IMAGE).replace(
    "/engine.sock",
    "/var/run/docker.sock",
  );
  const provider = parseProvider(text, "f");
  expect(processOf(provider, "/a.sock").mounts.map(({ target }) => target)).toEqual([
    "/run/docker.sock",
    "/run/secrets/kubernetes.io/serviceaccount",
  ]);
  expect(accountDirectory(provider)).toBe("/run/secrets/kubernetes.io/serviceaccount");
  expect(accountDirectory(parseProvider(COMPONENTS, "f"))).toBe(ACCOUNT.target);
});

test("a Deployment becomes a container with its user, its settings and this engine's socket", () => {
  expect(processOf(parseProvider(COMPONENTS, "f"), "/run/user/1/docker.sock")).toEqual({
    image: "localhost/mine:v0.3.1",
    args: ["--region=west"],
    env: { REGION: "west", POD_NAME: "m" },
    user: "65532:7",
    mounts: [{ type: "bind", source: "/run/user/1/docker.sock", target: "/engine.sock" }, ACCOUNT],
    access: "host-files",
  });
});

test("webhooks go to the container's address, with a certificate for it that any user there can read", async () => {
  const provider = parseProvider(COMPONENTS, "f");
  const authority = await createAuthority("test", systemClock);
  const objects = await objectsFor(provider, { address: "127.0.0.7" }, authority, systemClock);
  expect(objects.map(({ object }) => object.kind)).toEqual([
    "Provider",
    "Secret",
    "Service",
    "Secret",
    "CustomResourceDefinition",
  ]);
  expect(objects[0].object).toMatchObject({
    providerName: "mine",
    type: "ControlPlaneProvider",
    version: "v0.3.1",
  });
  expect(findObject(objects, "CustomResourceDefinition", "things")).toMatchObject({
    metadata: { labels: { "clusterctl.cluster.x-k8s.io": "" } },
    spec: { conversion: { webhook: { clientConfig: { url: "https://127.0.0.7:9444/convert" } } } },
  });
  const files = mountedFiles(provider, objects);
  expect(files.map(({ path, mode }) => `${path} ${mode.toString(8)}`)).toEqual([
    "/tmp/certs/tls.crt 644",
    "/tmp/certs/tls.key 644",
    "/tmp/certs/ca.crt 644",
    "/etc/key 644",
  ]);
  const certificate = new X509Certificate(files[0].content);
  expect([
    certificate.checkIP("127.0.0.7"),
    certificate.verify(new X509Certificate(authority.cert).publicKey),
  ]).toEqual(["127.0.0.7", true]);
});

test.each([
  ["kind: Deployment", "kind: StatefulSet", "it holds 0 Deployments"],
  ["name: manager", "name: main", 'no container "manager"'],
  ["control-plane-mine", "../mine", "no label cluster.x-k8s.io/provider"],
  ["emptyDir: {}", "csi: {}", "its volume tmp"],
])("a file with %j changed to %j is refused", (from, to, problem) => {
  expect(() => processOf(parseProvider(COMPONENTS.replace(from, to), "f"), "")).toThrow(problem);
});
