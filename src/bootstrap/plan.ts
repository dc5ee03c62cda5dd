export interface PlanFile {
  path: string;
  content: Buffer;
  mode: number;
  /** `user` or `user:group`. Root's if absent. */
  owner?: string;
  append: boolean;
}

/** What bootstrap data asks of a node, whatever format it came in. Commands are texts for `sh`. */
export interface BootstrapPlan {
  /** Run before the files are written. */
  earlyCommands: string[];
  files: PlanFile[];
  commands: string[];
  /** What the data asks for and the plan leaves out, for an Event each. */
  skipped: string[];
}

/** What a plan may depend on, of the node that will run it. */
export interface NodeFacts {
  hostname: string;
  providerID: string;
  ipv4?: string;
  /** Its addresses in the cluster's families, the primary family first. */
  clusterAddresses?: readonly string[];
  /** The engine runs without root, so the kubelet is in a user namespace. */
  rootless: boolean;
}
