import { describeServing } from "../support/serving.js";

describeServing({ long: true });
