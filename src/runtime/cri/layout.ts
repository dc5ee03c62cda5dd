import { posix } from "node:path";
import { CapdError } from "../../base/errors.js";
import type { Mount } from "../types.js";
import type { PodRecord } from "../pods.js";

export const CONTAINER_PREFIX = "container-";

export function containerDirectory(root: string, id: string): string {
  return `${root}/${CONTAINER_PREFIX}${id}`;
}

export function volumeDirectory(root: string, name: string): string {
  if (/^\w[\w.-]*$/.test(name)) return `${root}/volume-${name}`;
  throw new CapdError("InvalidInput", `${JSON.stringify(name)} cannot be the name of a volume`, {
    retryable: false,
  });
}

/** A container's files on the engine's host. A helper sees them at the same paths. It is a stored format. */
export class Layout {
  readonly directory: string;
  readonly environment: string;
  readonly resolver: string;
  readonly logs: string;
  readonly shared: string;
  /** What was put into it outside its volumes. Each file is mounted at its place from the next start on. */
  readonly staged: string;
  /** Its mounts that are directories of ours. CRI has neither volumes nor a tmpfs. */
  readonly directories: { mount: Mount; source: string }[];
  readonly #mounts: readonly Mount[];

  constructor(root: string, { id, mounts = [] }: PodRecord) {
    this.directory = containerDirectory(root, id);
    this.environment = `${this.directory}/environment.json`;
    this.resolver = `${this.directory}/resolv.conf`;
    this.logs = `${this.directory}/logs`;
    this.shared = `${this.directory}/shared`;
    this.staged = `${this.shared}/files`;
    this.#mounts = mounts;
    this.directories = mounts.flatMap((mount, index) => {
      if (mount.type === "bind") return [];
      const name = mount.type === "volume" && mount.name;
      return [{ mount, source: name ? volumeDirectory(root, name) : `${this.directory}/mount-${index}` }];
    });
  }

  get volumes(): Layout["directories"] {
    return this.directories.filter(({ mount }) => mount.type === "volume");
  }

  /** Where the host has this path of the container, if it lies in a volume. */
  inVolume(path: string): string | undefined {
    const covers = ({ target }: Mount): boolean => path.startsWith(posix.join(target, "/"));
    const [deepest] = this.#mounts.filter(covers).toSorted((a, b) => b.target.length - a.target.length);
    const found = this.directories.find(({ mount }) => mount === deepest && mount.type === "volume");
    return found && posix.join(found.source, posix.relative(found.mount.target, path));
  }
}
