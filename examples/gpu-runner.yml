# A GitHub Actions workflow that runs the bare-metal suite and the health check on your own node.
# Copy it to .github/workflows/, and set the runner's labels and the number of GPUs.
# The runner's user needs access to /dev/kfd and /dev/dri, and ROCm 6.3 or later or a conda client.
name: Bare metal

# Not pull_request: that would let anyone's code drive the GPUs, and one bad packet can reset them.
on:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# A run is never cancelled for a newer one, since that would cut its copies short.
concurrency:
  group: sdmabench-bare-metal
  cancel-in-progress: false

jobs:
  hardware:
    runs-on: [self-hosted, linux, x64]
    timeout-minutes: 60
    env:
      # With this set, a node that has lost its GPUs fails. Without it every test would skip.
      SDMABENCH_EXPECT_GPUS: 8
    steps:
      - uses: actions/checkout@v4

      - name: Build, and run the bare-metal suite
        run: tools/test --hardware --output-junit "$PWD/build/hardware-junit.xml"

      # A step runs only if those before it passed, so nothing more is tried after a hang.
      - name: Soak every link
        run: >
          build/bin/sdmabench check --expect-gpus "$SDMABENCH_EXPECT_GPUS" --duration 5m
          -o build/hardware/report/soak.json --junit build/soak-junit.xml

      - name: Keep the report
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: sdmabench-report
          path: |
            build/hardware/report
            build/*-junit.xml
