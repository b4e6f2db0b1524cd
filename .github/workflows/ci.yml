name: ci

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Allow the user namespaces that the tests use
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Lint and test
        run: rustup update stable && .ci/run
