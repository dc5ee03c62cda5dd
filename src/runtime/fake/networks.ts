import { CapdError } from "../../base/errors.js";
import { copyOf } from "../../base/objects.js";
import { overlap } from "../subnets.js";
import type { Network } from "../types.js";

/** A fake engine's networks. Its own choices lie in 127.0.0.0/8: real programs may dial these addresses. */
export class FakeNetworks {
  readonly byName = new Map<string, Network>();

  create(request: Network): Network {
    if (this.byName.has(request.name)) {
      throw new CapdError("NameInUse", `a network named ${request.name} already exists`);
    }
    if (request.subnets.some(({ cidr }) => this.#taken(cidr))) {
      throw new CapdError("AddressInUse", "a subnet overlaps another network's");
    }
    let pool = 18;
    while (this.#taken(`127.${pool}.0.0/16`)) pool++;
    const subnets = request.subnets.length > 0 ? request.subnets : [{ cidr: `127.${pool}.0.0/16` }];
    this.byName.set(request.name, copyOf({ ...request, subnets }));
    return { ...request, subnets };
  }

  /** The lowest IPv4 address of the network that is not in `held`. */
  dynamicAddress(name: string, held: readonly (string | undefined)[]): string {
    const subnet = this.byName.get(name)?.subnets.find(({ cidr }) => !cidr.includes(":"));
    const prefix = subnet?.cidr.replace(/\d+\/\d+$/, "");
    let host = 2;
    while (held.includes(`${prefix}${host}`)) host++;
    return `${prefix}${host}`;
  }

  #taken(cidr: string): boolean {
    return [...this.byName.values()].some(({ subnets }) =>
      subnets.some((other) => overlap(other.cidr, cidr)),
    );
  }
}
