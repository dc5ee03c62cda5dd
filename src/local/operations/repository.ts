import { cp, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { PROVIDER_NAME } from "../../api/names.js";
import { fileError } from "../../base/files.js";
import { packagePath, packageVersion } from "../../base/package.js";
import { formatYaml } from "../../base/yaml.js";
import { fullName } from "../../runtime/references.js";
import { workloadOf } from "../features/management/deployment.js";
import { forHostCluster } from "../providers/host-cluster.js";
import { MANAGER_IMAGE, releasedProvider } from "../providers/sources.js";

/** `-o json` prints it. */
export interface Repository {
  version: string;
  directory: string;
  components: string;
  metadata: string;
  image: string;
}

/** capd's release, as clusterctl reads one. With no `image` of capd's, the manager travels in the components. */
export async function writeRepository(root: string, image?: string, inPods = false): Promise<Repository> {
  const version = `v${packageVersion()}`;
  const directory = resolve(root, PROVIDER_NAME, version);
  const components = join(directory, "infrastructure-components.yaml");
  const named = image ? `\${CAPD_IMAGE:=${image}}` : fullName(MANAGER_IMAGE);
  const source = await releasedProvider(named, inPods ? forHostCluster : undefined);
  const whole = (): string => {
    const { configMaps, deployment } = workloadOf(source);
    return formatYaml(...source.parse().objects.map(({ object }) => object), ...configMaps, deployment);
  };
  const text = image ? source.text : whole();
  try {
    await cp(packagePath("templates/release"), directory, { recursive: true });
    await writeFile(components, text);
  } catch (cause) {
    throw fileError("write", directory, cause);
  }
  const metadata = join(directory, "metadata.yaml");
  return { version, directory, components, metadata, image: image ?? fullName(MANAGER_IMAGE) };
}
