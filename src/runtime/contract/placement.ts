// The suite also holds an adapter to what capd builds on it, so this one file of src/runtime looks upwards.
/* oxlint-disable no-restricted-imports */
export { chooseAddresses } from "../../network/addresses.js";
export { launch } from "../../network/launch.js";
export { ensureNetwork } from "../../network/networks.js";
export { choosePorts } from "../../network/ports.js";
