import { LABEL } from "../../src/base/labels.js";
import { collect } from "../../src/base/streams.js";
import { ctx, runtime } from "./engine.js";

/** How each dial of this cluster has ended, by the logs of core, the bootstrap provider and the control plane's. */
export async function dialsOf(cluster: string) {
  const outcomes = async (part: string) => {
    const [{ name }] = await runtime.list({ [LABEL.part]: part }, ctx);
    const log = (await collect(await runtime.logs(name, { from: "boot" }, ctx))).toString();
    return log
      .split("\n")
      .filter((line) => line.includes(`Cluster="default/${cluster}"`))
      .flatMap((line) => /"(Connected|Connect failed)"/.exec(line)?.[1] ?? []);
  };
  const [core, bootstrap, controlPlane] = await Promise.all(
    ["cluster-api", "bootstrap-kubeadm", "control-plane-kubeadm"].map(outcomes),
  );
  return { core, bootstrap, controlPlane };
}
