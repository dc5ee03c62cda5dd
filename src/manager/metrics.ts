import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { QueueOptions } from "../kube/queue.js";

/** One manager's metrics. Those that controller-runtime also has carry its names, so that dashboards carry over. */
export class Metrics {
  readonly registry = new Registry();
  readonly #depths = new Map<string, () => number>();
  readonly #reconciles = new Counter({
    name: "controller_runtime_reconcile_total",
    help: "Reconciles, by controller and result.",
    labelNames: ["controller", "result"],
    registers: [this.registry],
  });
  readonly #seconds = new Histogram({
    name: "controller_runtime_reconcile_time_seconds",
    help: "How long a reconcile takes.",
    labelNames: ["controller"],
    registers: [this.registry],
  });

  constructor(engineUp: () => boolean) {
    // Not the event loop's lag: measuring it wakes an idle process a hundred times a second.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 60_000 });
    const depths = this.#depths;
    this.registry.registerMetric(
      new Gauge({
        name: "workqueue_depth",
        help: "Objects that wait for a reconcile.",
        labelNames: ["name"],
        registers: [],
        collect() {
          for (const [name, depth] of depths) this.set({ name }, depth());
        },
      }),
    );
    this.registry.registerMetric(
      new Gauge({
        name: "capd_engine_up",
        help: "1 while the container engine answers.",
        registers: [],
        collect() {
          this.set(Number(engineUp()));
        },
      }),
    );
  }

  /** Registers a controller's queue, and returns what that queue reports to. */
  forQueue(controller: string, depth: () => number): QueueOptions["observe"] {
    this.#depths.set(controller, depth);
    return (result, seconds) => {
      this.#reconciles.inc({ controller, result });
      this.#seconds.observe({ controller }, seconds);
    };
  }
}
