// The e2e framework's configuration: upstream's, with e2e/specs/config.yaml over it and our provider in its list.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compiled, output } from "../lib/run.mjs";
import { CORE_VERSION, IN_LAB, OUR_IMAGE } from "./images.mjs";
import { SOURCE } from "./suite.mjs";
import { writeTemplates } from "./templates.mjs";

const { formatYaml, parseYaml } = await compiled("base/yaml.js");
const { PROVIDER_NAME } = await compiled("api/names.js");

const CORE_RELEASE = `https://github.com/kubernetes-sigs/cluster-api/releases/download/${CORE_VERSION}`;
/** These say how long and how often something is seen to stay the same, so a shorter time would check less. */
const STABILITY = /-stable$/;

/** @typedef {{ variables: Record<string, string>, intervals: Record<string, string[]>, images: string[] }} Settings */

/**
 * @param {string} path
 * @returns {any}
 */
function readYaml(path) {
  return parseYaml(readFileSync(path, "utf8"), path)[0].value;
}

/**
 * @param {string} upstream
 * @returns {Settings}
 */
export function readSettings(upstream) {
  /** @type {Omit<Settings, "images"> & { images: { name: string }[] }} */
  const theirs = readYaml(join(upstream, "config/docker.yaml"));
  const ours = readYaml(join(SOURCE, "config.yaml"));
  const intervals = Object.entries(theirs.intervals).map(([name, [limit, poll]]) => [
    name,
    [limit, STABILITY.test(name) ? poll : ours.poll],
  ]);
  return {
    variables: { ...theirs.variables, ...ours.variables, CNI: join(SOURCE, "cni.yaml") },
    intervals: Object.fromEntries(intervals),
    images: theirs.images.map(({ name }) => name),
  };
}

/**
 * @param {string} name
 * @param {string} type
 * @param {{ version: string, components: string, files: string[] }} release
 * @returns {object}
 */
function provider(name, type, { version, components, files }) {
  const versions = [{ name: version, type: "url", value: components }];
  return { name, type, versions, files: files.map((sourcePath) => ({ sourcePath })) };
}

/**
 * Our release, with the specs' templates in place of its own.
 * @param {string} directory
 * @param {string} upstream
 * @returns {object}
 */
function ourProvider(directory, upstream) {
  const out = join(directory, "release");
  output([process.execPath, "scripts/release.mjs", "--image", OUR_IMAGE, "--out", out]);
  const [version = ""] = readdirSync(join(out, PROVIDER_NAME));
  const release = join(out, PROVIDER_NAME, version);
  return provider("docker", "InfrastructureProvider", {
    version,
    components: join(release, "infrastructure-components.yaml"),
    files: [join(release, "metadata.yaml"), ...writeTemplates(upstream, join(directory, "templates"))],
  });
}

/**
 * Writes `e2e.yaml` for the framework, and `clusterctl.yaml` with what it cannot pass on to clusterctl.
 * @param {string} directory
 * @param {string} upstream
 * @param {Settings} settings
 * @returns {void}
 */
export function writeInputs(directory, upstream, { variables, intervals, images }) {
  /** @type {(file: string) => Parameters<typeof provider>[2]} */
  const core = (file) => ({
    version: CORE_VERSION,
    components: `${process.env.CAPD_COMPONENTS || CORE_RELEASE}/${file}-components.yaml`,
    files: [join(upstream, "data/shared/main/metadata.yaml")],
  });
  const providers = [
    provider("cluster-api", "CoreProvider", core("core")),
    provider("kubeadm", "BootstrapProvider", core("bootstrap")),
    provider("kubeadm", "ControlPlaneProvider", core("control-plane")),
    ourProvider(directory, upstream),
  ];
  const config = { providers, variables, intervals, images: images.map((name) => ({ name })) };
  writeFileSync(join(directory, "e2e.yaml"), formatYaml(config));

  const version = images.find((image) => image.includes("/cert-manager-"))?.split(":")[1];
  const url = `${process.env.CAPD_LAB}/extras/cert-manager/${version}/cert-manager.yaml`;
  const settings = IN_LAB && version ? formatYaml({ "cert-manager": { url, version } }) : "";
  writeFileSync(join(directory, "clusterctl.yaml"), settings);
}
