import { fromBase64 } from "../base/text.js";
import { parseYaml } from "../base/yaml.js";
import type { Secret } from "./builtins.js";
import { accessFrom, type Access } from "./kubeconfig.js";

/** Where Cluster API keeps a cluster's admin kubeconfig, in the Cluster's namespace. */
export function kubeconfigSecretName(cluster: string): string {
  return `${cluster}-kubeconfig`;
}

export function accessFromSecret(secret: Secret): Access {
  const source = `the Secret ${secret.metadata.name}`;
  return accessFrom(parseYaml(fromBase64(secret.data?.value ?? ""), source)[0]?.value, source);
}
