import coerce from "semver/functions/coerce.js";
import { LOCAL_NAMES, merge } from "./patches.js";

/** What every version takes. */
const ALWAYS = {
  clusterConfiguration: {
    apiServer: { certSANs: LOCAL_NAMES },
    // It makes some 200 calls before its first controller runs, by default 20 a second.
    controllerManager: { extraArgs: { "kube-api-qps": "200", "kube-api-burst": "300" } },
  },
};

/** kubeadm makes a dozen keys in turn. */
const FROM_1_31 = { clusterConfiguration: { encryptionAlgorithm: "ECDSA-P256" } };

/**
 * A control plane's kubeadm spec, on top of the settings that shorten its start. They are in each new Cluster's
 * variable and not in our class, since a change there would roll the machines of existing clusters.
 */
export function tuned(given: object | undefined, version: string): object {
  const isOlder = coerce(version)?.compare("1.31.0") === -1;
  return [ALWAYS, isOlder ? {} : FROM_1_31, { ...given }].reduce(merge, {});
}
