import { startCluster } from "capd/testing";
import { GenericContainer, Wait } from "testcontainers";
import { expect, test } from "vitest";

const image = "redis:7";

test("a Job writes to a database that runs beside the cluster", { timeout: 900_000 }, async () => {
  await using cluster = await startCluster({ images: [image] });
  // testcontainers has to use the cluster's engine. Both follow DOCKER_HOST.
  await using redis = await new GenericContainer(image)
    .withWaitStrategy(Wait.forLogMessage("Ready to accept connections"))
    .start();
  const { host } = await cluster.attach(redis, { name: "db" });

  await cluster.apply(`
    apiVersion: batch/v1
    kind: Job
    metadata: { name: seed }
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: seed
              image: ${image}
              command: [redis-cli, -h, ${host}, set, greeting, hello]`);

  expect((await redis.exec(["redis-cli", "get", "greeting"])).stdout).toBe("hello\n");
});
