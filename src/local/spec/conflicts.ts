import { existsSync } from "node:fs";
import { CapdError } from "../../base/errors.js";
import { sameContent } from "../../base/objects.js";
import { THIS_HOST } from "../../runtime/remote/host.js";
import type { Engine } from "../host/engine.js";
import { shapesMachines } from "./topology.js";
import type { ClassValues, ClusterInput, ClusterSpec } from "./types.js";

/** What cannot be had together, or not on this engine. */

export function checkConflicts({ files = [], management, cni }: ClusterInput, values: ClassValues): void {
  if (management && files.length > 0) {
    throw new CapdError(
      "Usage",
      "--management needs a cluster of capd's own class, so it does not go with -f",
      {
        remedy: "Leave out -f. Apply your manifests to the management cluster with kubectl once it is up.",
      },
    );
  }
  if (management && cni === "none") {
    throw new CapdError("Usage", "with --cni none, the providers' Pods could not start", {
      remedy: "Leave out --cni, or give it your pod network's manifest file.",
    });
  }
  if (values.networkPolicy && cni !== undefined && cni !== "builtin") {
    throw new CapdError("Usage", "only the built-in pod network can be told to enforce NetworkPolicy", {
      remedy: "Leave out --cni, or leave that to your own pod network.",
    });
  }

  const { ports, registry, network, settings, ingress, api } = values;
  // The roots also serve our own downloads, and nodes of the user's manifests have a field for them.
  const asked = [ports, registry, network, ingress, api, { ...settings, caCertificates: undefined }];
  if (files.length > 0 && (shapesMachines(values) || !sameContent(asked, []))) {
    throw new CapdError(
      "Usage",
      "with -f, the manifests say what the cluster has: ports, mounts, a registry and the like cannot be added",
      {
        remedy: "Put them into the manifests, as docs/provider.md shows.",
      },
    );
  }
  if (management && shapesMachines(values)) {
    throw new CapdError(
      "Usage",
      "--management shapes the nodes itself, so they take no image, mounts or kubeadm settings",
      {
        remedy: "Leave out one or the other.",
      },
    );
  }
}

export function checkEngine(
  { values: { mounted, registry, images, imageCache }, management }: ClusterSpec,
  { runtime, host, info }: Engine,
): void {
  const missing = host === THIS_HOST ? mounted.find((path) => !existsSync(path)) : undefined;
  if (missing) {
    throw new CapdError("InvalidInput", `cannot mount ${missing}: there is no such file or directory`, {
      remedy: "Check the path, or create it first.",
    });
  }
  const { stableAddresses, exportImage } = runtime.capabilities;
  if (management && !exportImage) {
    throw new CapdError(
      "Unsupported",
      `--management gives nodes the engine's images, and ${info.description} cannot export them`,
      {
        remedy: "Use Docker or Podman for a management cluster.",
      },
    );
  }
  const lack =
    (registry ?? imageCache) && !stableAddresses
      ? `keep ${registry ? "a registry's" : "the image cache's"} address`
      : images.length > 0 && !exportImage && "export images";
  if (lack)
    throw new CapdError("Unsupported", `${info.description} cannot ${lack}`, {
      remedy: "Leave that out, or use Docker or Podman.",
    });
}
