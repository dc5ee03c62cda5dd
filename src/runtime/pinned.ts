import { fullName } from "./references.js";

/** kind pushes a node image's tag again with each of its releases. These are the builds of kind v0.33.0. */
const DIGESTS: Readonly<Record<string, string>> = {
  "docker.io/kindest/node:v1.37.0": "sha256:a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5",
  "docker.io/kindest/node:v1.36.4": "sha256:099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed",
};

/** What to pull in place of a tag that the engine lacks, if that tag is pinned. */
export function pinnedImage(image: string): string | undefined {
  const digest = DIGESTS[fullName(image)];
  return digest && fullName(`${image}@${digest}`);
}
