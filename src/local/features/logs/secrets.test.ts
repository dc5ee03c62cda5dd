import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, testContext } from "../../../../test/support/context.js";
import { toBase64 } from "../../../base/text.js";
import { redactorOf } from "../../../base/redact.js";
import { Report } from "./report.js";
import { secretsInObject, secretsOf, withoutSecrets } from "./secrets.js";

const secret = (data) => ({
  kind: "Secret",
  metadata: { name: "s" },
  data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, toBase64(value)])),
});
const KEY_LINE = "MHcCAQEEIBz9kT3vXq1mJ7uYw5nR8sLd2aF6gH0jK4pQ";
const KUBECONFIG = `clusters:\n- name: my-cluster\nusers:\n- client-key-data: ${toBase64(KEY_LINE)}\n`;
const redact = redactorOf(
  [
    secret({ value: "write_files:\n- {path: /etc/app, content: open sesame}\n", format: "cloud-config" }),
    secret({ phrase: "correct horse" }),
    secret({ "tls.key": `-----BEGIN EC PRIVATE KEY-----\n${KEY_LINE}\n-----END EC PRIVATE KEY-----\n` }),
    secret({ ".dockerconfigjson": JSON.stringify({ auths: { r: { auth: "YW5uOnB3" } } }, undefined, 2) }),
    secret({ value: KUBECONFIG }),
  ].flatMap(secretsOf),
);

test.each([
  "open sesame",
  "correct horse",
  KEY_LINE,
  "YW5uOnB3",
  "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln",
])("%s is taken out of a log", (text) => expect(redact(`saw ${text} here`)).toBe("saw [redacted] here"));

test("so is a secret in base64, and what a reader needs stays", () => {
  for (const text of ["open sesame", KUBECONFIG]) expect(redact(toBase64(text))).toBe("[redacted]");
  expect(redact("my-cluster has cloud-config in /etc/app")).toBe("my-cluster has cloud-config in /etc/app");
});

const KEY = `-----BEGIN EC PRIVATE KEY-----\n${KEY_LINE}\n-----END EC PRIVATE KEY-----\n`;
const logins = (entry) => ({ r: entry, broken: 1 });

test.each([
  [
    "hun:ter",
    secret({ ".dockerconfigjson": JSON.stringify({ auths: logins({ auth: toBase64("ann:hun:ter") }) }) }),
  ],
  ['hun"ter', secret({ ".dockercfg": JSON.stringify(logins({ username: "ann", password: 'hun"ter' })) })],
  [toBase64("ann:pw"), secret({ ".dockercfg": JSON.stringify(logins({ username: "ann", password: "pw" })) })],
  [KEY_LINE, secret({ value: `users:\n- user:\n    client-key-data: ${toBase64(KEY)}\n` })],
  ["hun@ter", { spec: { preKubeadmCommands: ["export HTTPS_PROXY=bob:hun@ter@proxy:3128"] } }],
  ["hunter", { spec: { extraArgs: [{ name: "oidc-client-secret", value: "hunter" }] } }],
])("%s is learnt from the object that holds it", (text, object) => {
  expect(redactorOf(secretsInObject(object))(`saw ${text} here`)).toBe("saw [redacted] here");
});

test("an object keeps its shape, and loses the fields that may hold anything", () => {
  expect(withoutSecrets(secret({ short: "1" }), redact).data).toEqual({ short: "[redacted]" });
  const spec = {
    files: [{ path: "/a", content: "x" }],
    env: [{ name: "PIN", value: "1" }],
    variables: [
      { name: "a", value: "correct horse" },
      { name: "b", value: "plain" },
      { name: "dbPassword", value: "1" },
    ],
  };
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "{}" };
  expect(withoutSecrets({ kind: "Any", metadata: { annotations, managedFields: [] }, spec }, redact)).toEqual(
    {
      kind: "Any",
      metadata: { annotations: { "kubectl.kubernetes.io/last-applied-configuration": "[redacted]" } },
      spec: {
        files: [{ path: "/a", content: "[redacted]" }],
        env: [{ name: "PIN", value: "[redacted]" }],
        variables: [
          { name: "a", value: "[redacted]" },
          { name: "b", value: "plain" },
          { name: "dbPassword", value: "[redacted]" },
        ],
      },
    },
  );
});

test("a name from inside a node cannot lead out of the directory, and a failure is noted", async () => {
  const [parent, ctx] = [scratch(), testContext()];
  const report = await Report.at(join(parent, "out"));
  await report.add(["..", "a/b", "c.log"], async () => "text", String, ctx);
  await report.add(["d.log"], () => Promise.reject(new Error("no answer")), String, ctx);
  expect([readdirSync(parent), report.files, report.missing]).toEqual([
    ["out"],
    ["_./a_b/c.log"],
    ["d.log: no answer"],
  ]);
});
