import { kindsOf } from "../../../api/kinds.js";
import { clusterSettings, machineSettings } from "../../../api/settings.js";
import type { Context } from "../../../base/context.js";
import { isKind, type Manifest } from "../../../base/objects.js";
import { loadBalancerImage } from "../../../loadbalancer/container.js";
import type { Session } from "../../host/session.js";
import { SERVER_IMAGES } from "../../plane/servers.js";
import { coreFiles, GATEWAY_API_FILE, type ReleaseFile } from "../../providers/release.js";
import { coreProviders, MANAGER_IMAGE, podImages } from "../../providers/sources.js";
import { REGISTRY_IMAGE } from "../../spec/defaults.js";
import { nodeImagesOf } from "../../spec/render.js";
import type { ClusterSpec } from "../../spec/types.js";

/** All that `up` would fetch for a new plane and a new cluster. */
export interface Needs {
  images: string[];
  files: ReleaseFile[];
}

export async function needsOf(
  session: Session,
  spec: ClusterSpec,
  planeOnly: boolean,
  ctx: Context,
): Promise<Needs> {
  const { providers, management, coreVersion, values } = spec;
  const images = [
    ...Object.values(SERVER_IMAGES),
    ...(await coreProviders(session, coreVersion, ctx)).flatMap((source) => source.images),
    MANAGER_IMAGE,
    ...providers.flatMap((source) => (management ? podImages(source) : source.images)),
    ...(planeOnly ? [] : clusterImages(spec)),
  ];
  const files = [...coreFiles(coreVersion), ...(values.ingress?.gatewayAPI ? [GATEWAY_API_FILE] : [])];
  return { images: [...new Set(images)], files };
}

function clusterImages(spec: ClusterSpec): string[] {
  const { values, manifests = [] } = spec;
  return [
    ...nodeImagesOf(spec, []),
    loadBalancerImage(undefined),
    ...manifests.flatMap(({ object }) => imagesIn(object)),
    ...values.images,
    ...(values.registry ? [REGISTRY_IMAGE] : []),
  ];
}

/** Beside its node image. */
function imagesIn(object: Manifest): string[] {
  const spec = (object.spec as { template?: { spec?: object } } | undefined)?.template?.spec ?? object.spec;
  const is = (...roles: Parameters<typeof kindsOf>[0][]): boolean =>
    roles.flatMap(kindsOf).some((kind) => isKind(object, kind));
  if (is("machines", "machineTemplates")) return machineSettings(spec as never).preLoadImages ?? [];
  if (!is("clusters", "clusterTemplates")) return [];
  const { loadBalancer, preLoadImages = [] } = clusterSettings(spec as never);
  return [loadBalancerImage(loadBalancer), ...preLoadImages];
}
