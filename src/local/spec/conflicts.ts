import { existsSync } from "node:fs";
import { CapdError } from "../../base/errors.js";
import { sameContent } from "../../base/objects.js";
import { THIS_HOST } from "../../runtime/remote/host.js";
import type { UpRequest } from "../operations/up.js";
import type { Engine } from "../host/engine.js";
import { shapesMachines } from "./topology.js";
import type { Outfit } from "./types.js";

/** Refusals of an outfit that come before anything is made. */

export function checkCompany(outfit: Outfit, { files, management, groups = [], waitMs }: UpRequest): void {
  const { ports, registry, network, settings } = outfit;
  // The roots also serve our own downloads, and nodes of the user's manifests have a field for them.
  const asked = [ports, registry, network, { ...settings, caCertificates: undefined }];
  if (files.length > 0 && (shapesMachines(outfit) || !sameContent(asked, []))) {
    throw new CapdError(
      "Usage",
      "with -f, the manifests say what the cluster has: ports, mounts, a registry and the like cannot be added",
      {
        remedy: "Put them into the manifests, as docs/provider.md shows.",
      },
    );
  }
  if (management && shapesMachines(outfit)) {
    throw new CapdError(
      "Usage",
      "--management shapes the nodes itself, so they take no image, mounts or kubeadm settings",
      {
        remedy: "Leave out one or the other.",
      },
    );
  }
  if (groups.length > 0 && waitMs === 0)
    throw new CapdError("Usage", "groups are added once the cluster is Ready", {
      remedy: "Leave out --wait 0.",
    });
}

export function checkEngine({ mounted, registry, images }: Outfit, { runtime, host, info }: Engine): void {
  const missing = host === THIS_HOST ? mounted.find((path) => !existsSync(path)) : undefined;
  if (missing) {
    throw new CapdError("InvalidInput", `cannot mount ${missing}: there is no such file or directory`, {
      remedy: "Check the path, or create it first.",
    });
  }
  const { stableAddresses, exportImage } = runtime.capabilities;
  const lack =
    registry && !stableAddresses
      ? "keep a registry's address"
      : images.length > 0 && !exportImage && "export images";
  if (lack)
    throw new CapdError("Unsupported", `${info.description} cannot ${lack}`, {
      remedy: "Leave that out, or use Docker or Podman.",
    });
}
