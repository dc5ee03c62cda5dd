import coerce from "semver/functions/coerce.js";
import { LOCAL_NAMES, merge, tidy } from "./patches.js";

/**
 * A control plane's kubeadm spec, on top of the settings that shorten its start. They are in each new Cluster's
 * variable and not in our class, since a change there would roll the machines of existing clusters.
 */
export function tuned(given: object | undefined, version: string): object {
  const clusterConfiguration = {
    // kubeadm makes a dozen keys in turn. It has this field from 1.31 on.
    ...(coerce(version)?.compare("1.31.0") !== -1 && { encryptionAlgorithm: "ECDSA-P256" }),
    apiServer: { certSANs: LOCAL_NAMES },
    // It makes some 200 calls before its first controller runs, by default 20 a second.
    controllerManager: { extraArgs: { "kube-api-qps": "200", "kube-api-burst": "300" } },
  };
  return merge({ ...tidy({ clusterConfiguration }) }, { ...given });
}
