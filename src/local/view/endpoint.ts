/** Where this host reaches something in the cluster. */
export interface Endpoint {
  host: string;
  port: number;
  /** `http://HOST:PORT`. */
  url: string;
}
