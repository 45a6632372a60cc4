name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: Make room for ROCm, and let bubblewrap enter its root
        run: |
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install stable 1.89 --profile default
      - run: .ci/run
