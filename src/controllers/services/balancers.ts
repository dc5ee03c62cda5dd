import type { InfraClusterStatus } from "../../api/kinds.js";
import { clusterSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { explain } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { keyOf } from "../../base/objects.js";
import { SERVICES, type Service } from "../../kube/builtins.js";
import { publishedBy, type ClusterScope } from "../cluster/observe.js";
import { CONFIGURE, proxiesOf } from "../proxies.js";
import { identityOf } from "../relations.js";
import { Watches, type Watch, type WatchOptions } from "../workload/watches.js";
import { isServedElsewhere, planFor, wantsBalancer } from "./plan.js";
import { tasksFor, type ServiceScope } from "./tasks.js";

type Entry = NonNullable<InfraClusterStatus["services"]>[number];

const BALANCED: WatchOptions<Service> = {
  matters: (...versions) => versions.some((service) => service?.spec?.type === "LoadBalancer"),
};

/** The load balancers of Services, for each infra cluster that has `loadBalancer.services`. */
export class ServiceBalancers extends Watches {
  /** Takes the next step for each Service. The result is `status.services`: undefined while that is not known. */
  follow(scope: ClusterScope, ctx: Context): Entry[] | null | undefined {
    const { env, infraCluster, cluster } = scope;
    const enabled = clusterSettings(infraCluster.spec).loadBalancer?.services;
    const containers = proxiesOf(scope, LABEL.service);
    if (!enabled && containers.size === 0) {
      this.forget(keyOf(infraCluster.metadata));
      return null;
    }
    const identity = identityOf(env, cluster, infraCluster);
    const watch = this.of(scope, ctx);
    const services = watch?.informer(SERVICES, BALANCED);
    if (!identity || !watch || !services) return undefined;

    const wanting = enabled ? services.list().filter(wantsBalancer) : [];
    const keys = [
      ...wanting.map(({ metadata }) => keyOf(metadata)),
      ...containers.keys(),
      ...watch.operations.keys(),
    ];
    const entries = [...new Set(keys)].toSorted().flatMap((key) => {
      const [service, container] = [services.get(key), containers.get(key)];
      const ours = enabled && service && wantsBalancer(service) && !isServedElsewhere(service, container);
      const plan = ours ? planFor(service) : undefined;
      const { client } = watch;
      return this.#step(watch, { ...scope, identity, client, key, service, container, plan });
    });
    return entries.length > 0 ? entries : null;
  }

  #step({ operations, life }: Watch, scope: ServiceScope): Entry[] {
    const { key, service, container, plan } = scope;
    const tasks = tasksFor(scope);
    const lasting = ["warn", CONFIGURE, "address"];
    const task = tasks.find((each) => !lasting.includes(each.name) || !operations.result(key, each));
    operations.stopAllBut(key, task ? [task.name] : []);
    const error = task && operations.run(key, task, life).error;
    if (!plan && !task) operations.forget(key);
    if (!plan || !service) return [];
    const { name, namespace = "" } = service.metadata;
    const serving = container?.state === "running" && plan.ports.length > 0 ? container : undefined;
    const problem = [plan.problem, error && error.code !== "Conflict" && explain(error)]
      .filter(Boolean)
      .join(" ");
    const address = serving?.addresses[plan.family];
    return [
      { name, namespace, address, ports: serving && publishedBy(serving), problem: problem || undefined },
    ];
  }
}
