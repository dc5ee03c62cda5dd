/** The Kubernetes version that a node image's tag names, without its "v". */
export function versionInTag(image: string | undefined): string | undefined {
  return /:v?(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\.\d+)?)(?:-[^/:@]*)?(?:@|$)/.exec(image ?? "")?.[1];
}
