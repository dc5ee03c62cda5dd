name: test
on:
  push: { branches: [main] }
  pull_request:
permissions: { contents: read }

# With CI set, a test that needs the lab's own Docker fails where it should be skipped. So the tests run without
# it, and the steps before them fail if Docker or the lab's programs are missing.
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20 }
      - run: npm run check

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CAPD_LAB: /var/tmp/capd-lab
      GOMODCACHE: /var/tmp/capd-lab/go-modules
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20 }
      - uses: actions/cache@v4
        id: programs
        with:
          path: ${{ env.CAPD_LAB }}
          key: lab-${{ hashFiles('scripts/lab.sh', 'scripts/lab/install.sh', 'scripts/lab/modules.sh', 'scripts/lab/go/**') }}
      - uses: mamba-org/setup-micromamba@v2
        if: steps.programs.outputs.cache-hit != 'true'
        with: { init-shell: none }
      # The lab installs only on Debian 12, and its programs also run on Ubuntu. No engine of the lab's is started.
      - name: Build etcd, Kubernetes and Cluster API for the integration tests
        if: steps.programs.outputs.cache-hit != 'true'
        run: |
          docker run --rm --env CAPD_LAB --env GOMODCACHE \
            --volume "$CAPD_LAB:$CAPD_LAB" \
            --volume "$PWD/scripts:/scripts:ro" \
            --volume "$(command -v micromamba):/usr/local/bin/micromamba:ro" \
            buildpack-deps:bookworm-curl bash /scripts/lab.sh install
          sudo chown -R "$USER" "$CAPD_LAB"
          chmod -R u+w "$CAPD_LAB"
      - name: Check the programs, and use their Go
        run: |
          test -e "$CAPD_LAB/done/programs"
          echo "$CAPD_LAB/go/bin" >>"$GITHUB_PATH"
      - run: docker info
      - run: env -u CI npm test

  nodes:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20 }
      - run: docker info
      - run: env -u CI npm run test:nodes
