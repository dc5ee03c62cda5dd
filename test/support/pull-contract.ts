import * as suite from "../../src/runtime/index.js";
import { register } from "./runtime-contract.js";

export const pullContract = (open) => register(suite.pullContract(open));
