import type { Manifest } from "../base/objects.js";
import { ADMISSIONS, CONVERSION_PATH, webhookPath } from "./admission.js";
import { customResourceDefinitions } from "./crds.js";
import { GROUP, VERSION } from "./kinds.js";
import { CORE, PROVIDER_NAME } from "./names.js";

const INJECT_CA = { "cert-manager.io/inject-ca-from": "capd-system/capd-serving-cert" };

function clientConfig(path: string): object {
  return { service: { name: "capd-webhook-service", namespace: "capd-system", path } };
}

function webhookConfiguration(action: "mutate" | "validate"): Manifest {
  const mutating = action === "mutate";
  const webhooks = ADMISSIONS.filter(
    (admission) => !mutating || "withDefaults" in admission || "keeping" in admission,
  ).map(({ resource }) => ({
    name: `${mutating ? "default" : "validation"}.${resource.kind.toLowerCase()}.${GROUP}`,
    admissionReviewVersions: ["v1"],
    clientConfig: clientConfig(webhookPath(action, resource)),
    failurePolicy: "Fail",
    matchPolicy: "Equivalent",
    sideEffects: "None",
    rules: [
      {
        apiGroups: [GROUP],
        apiVersions: [VERSION],
        resources: [resource.plural],
        operations: ["CREATE", "UPDATE"],
      },
    ],
  }));
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: `${mutating ? "Mutating" : "Validating"}WebhookConfiguration`,
    metadata: {
      name: `capd-${mutating ? "mutating" : "validating"}-webhook-configuration`,
      annotations: INJECT_CA,
    },
    webhooks,
  };
}

/** The objects of our components file: those of deploy/manager.yaml, and those that follow from the code. */
export function components(handWritten: readonly Manifest[]): Manifest[] {
  const webhooks = [webhookConfiguration("mutate"), webhookConfiguration("validate")];
  const crds = customResourceDefinitions({
    clientConfig: clientConfig(CONVERSION_PATH),
    annotations: INJECT_CA,
  });
  return [...handWritten, ...crds, ...webhooks].map((object) => ({
    ...object,
    metadata: { ...object.metadata, labels: { ...object.metadata.labels, [CORE.provider]: PROVIDER_NAME } },
  }));
}
