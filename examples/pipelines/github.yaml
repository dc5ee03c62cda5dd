name: e2e
on: [push, pull_request]
permissions: { contents: read }
jobs:
  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/capd@main
        with: { args: --workers 1 }
      - run: make e2e
      # The job's log gets the end of each of these in any case.
      - if: failure()
        run: capd logs capd-logs
      - if: failure()
        uses: actions/upload-artifact@v4
        with: { name: capd-logs, path: capd-logs }
