name: e2e
on: [push, pull_request]
permissions: { contents: read }
jobs:
  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - run: npm ci
      - run: npx capd doctor
      - run: npx vitest run
      - uses: actions/upload-artifact@v4
        if: failure()
        with: { name: capd-logs, path: capd-logs }
