// The images that only some specs need. Outside the lab, capd pulls the published ones when it needs them.
import { LAB } from "../lib/engine.mjs";
import { output, run } from "../lib/run.mjs";
import { ONLINE } from "./suite.mjs";

export const OUR_IMAGE = "localhost/capd:specs";
export const CORE_VERSION = "v1.14.2";
export const IN_LAB = ONLINE.length > 0;

const CORE_IMAGES = ["cluster-api", "kubeadm-bootstrap", "kubeadm-control-plane"].map(
  (name) => `registry.k8s.io/cluster-api/${name}-controller:${CORE_VERSION}`,
);

/**
 * @param {string} image
 * @returns {boolean}
 */
function labLacks(image) {
  return IN_LAB && output(["docker", "images", "--quiet", image]) === "";
}

/**
 * Builds what these specs need and no registry has.
 * @param {readonly import("./options.mjs").Spec[]} specs
 * @param {import("./inputs.mjs").Settings} settings
 * @returns {string[]} The images that a cluster needs to host the controllers, if a spec makes one.
 */
export function prepareImages(specs, { variables, images }) {
  const needs = new Set(specs.flatMap((spec) => spec.needs));
  const { PAUSE_IMAGE: pause = "" } = variables;
  const nodes = {
    "older-nodes": variables.KUBERNETES_VERSION_UPGRADE_FROM,
    "oldest-nodes": variables.KUBERNETES_VERSION_CHAINED_UPGRADE_FROM,
  };
  for (const [need, version = ""] of Object.entries(nodes))
    if (needs.has(need) && labLacks(`kindest/node:${version}`)) run([...ONLINE, ...LAB, "up", version]);
  if (needs.has("pause") && labLacks(pause)) run(["docker", "tag", "registry.k8s.io/pause:3.10", pause]);
  if (!needs.has("controllers")) return [];

  const certManager = images.filter((image) => image.includes("/cert-manager-"));
  if (certManager.some((image) => labLacks(image))) run([...ONLINE, ...LAB, "extras", "cert-manager"]);
  run(["docker", "build", "--quiet", "--tag", OUR_IMAGE, "."]);
  // The controllers depend on Services throughout the upgrade, in which each kube-proxy runs on the other's nodes.
  const proxies = [variables.KUBERNETES_VERSION_UPGRADE_FROM, variables.KUBERNETES_VERSION_UPGRADE_TO].map(
    (version) => `registry.k8s.io/kube-proxy:${version}`,
  );
  return [OUR_IMAGE, ...CORE_IMAGES, ...certManager, ...proxies];
}
