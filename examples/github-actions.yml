# Copy to .github/workflows/ in the repository that holds your Terraform and azdrift.toml, and list your roots below.
# Repository variables: AZDRIFT_RELEASE_URL (where one release's files are: …/releases/download/vX.Y.Z),
# AZURE_TENANT_ID, AZURE_SUBSCRIPTION_ID,
# AZDRIFT_CLIENT_ID (the read-only identity) and TERRAFORM_CLIENT_ID (the one that plans).
# Copy the three scripts beside this file to .github/. The nightly job needs the variable AZDRIFT_URL (the daemon's
# address), the secret AZDRIFT_API_TOKEN, and a runner that reaches the daemon.
# For the mend and propose jobs, list your teams below, and allow Actions to create pull requests.
# The gate neither notifies nor opens the daemon's database, so it can share its config.
name: drift

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read
  id-token: write
  security-events: write

defaults:
  run:
    shell: bash

env:
  AZDRIFT_RELEASE_URL: ${{ vars.AZDRIFT_RELEASE_URL }}
  ARM_USE_OIDC: "true"
  ARM_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
  ARM_CLIENT_ID: ${{ vars.AZDRIFT_CLIENT_ID }}

jobs:
  nightly:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - name: Plan the states that need it
        env:
          ARM_CLIENT_ID: ${{ vars.TERRAFORM_CLIENT_ID }}
          ARM_SUBSCRIPTION_ID: ${{ vars.AZURE_SUBSCRIPTION_ID }}
          AZDRIFT_URL: ${{ vars.AZDRIFT_URL }}
          AZDRIFT_API_TOKEN: ${{ secrets.AZDRIFT_API_TOKEN }}
        run: |
          bash .github/plan-where-needed.sh >> "$GITHUB_STEP_SUMMARY"

  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # This team's roots: each one's directory, and its state's name as a scan prints it.
        include:
          - { root: stacks/shop, state: shop }
    env:
      ROOT: ${{ matrix.root }}
      STATE: ${{ matrix.state }}
      # A reviewer lets a deletion through with this label.
      MAY_DESTROY: ${{ contains(github.event.pull_request.labels.*.name, 'may-destroy') }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - name: Install
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --remote-name-all "$AZDRIFT_RELEASE_URL"/{azdrift-x86_64-linux.tar.gz,SHA256SUMS}
          sha256sum --check --ignore-missing SHA256SUMS
          mkdir azdrift-bin
          tar -xzf azdrift-x86_64-linux.tar.gz -C azdrift-bin
          echo "$PWD/azdrift-bin" >> "$GITHUB_PATH"
      - name: Plan
        env:
          ARM_CLIENT_ID: ${{ vars.TERRAFORM_CLIENT_ID }}
          ARM_SUBSCRIPTION_ID: ${{ vars.AZURE_SUBSCRIPTION_ID }}
        run: |
          terraform -chdir="$ROOT" init -input=false
          terraform -chdir="$ROOT" plan -input=false -out=tfplan
          terraform -chdir="$ROOT" show -json tfplan > plan.json
      - name: Judge the plan
        run: |
          stop=destroy,contested
          if [ "$MAY_DESTROY" = true ]; then stop=contested; fi
          azdrift explain-plan plan.json --config azdrift.toml --state-name "$STATE" --fail-on "$stop" --format markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Judge the team's state
        if: ${{ !cancelled() }}
        run: |
          azdrift scan --config azdrift.toml --no-notify --only "$STATE" --fail-on orphaned,failed,contested --format sarif > drift.sarif || status=$?
          # A scan that could not run leaves nothing to upload.
          [ -s drift.sarif ] || rm drift.sarif
          exit "${status:-0}"
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('drift.sarif') != '' }}
        with:
          sarif_file: drift.sarif
          category: azdrift-${{ matrix.state }}

  mend:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    strategy:
      fail-fast: false
      matrix:
        # Each team, and a glob for its states' names.
        include:
          - { team: shop, states: "shop*" }
    env:
      TEAM: ${{ matrix.team }}
      STATES: ${{ matrix.states }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - name: Install
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --remote-name-all "$AZDRIFT_RELEASE_URL"/{azdrift-x86_64-linux.tar.gz,SHA256SUMS}
          sha256sum --check --ignore-missing SHA256SUMS
          mkdir azdrift-bin
          tar -xzf azdrift-x86_64-linux.tar.gz -C azdrift-bin
          echo "$PWD/azdrift-bin" >> "$GITHUB_PATH"
      - name: Edit the code
        run: |
          bash .github/mend-the-code.sh edit "$RUNNER_TEMP/mend/$TEAM" "$STATES"
      - name: Plan the edits
        env:
          ARM_CLIENT_ID: ${{ vars.TERRAFORM_CLIENT_ID }}
          ARM_SUBSCRIPTION_ID: ${{ vars.AZURE_SUBSCRIPTION_ID }}
        run: |
          bash .github/mend-the-code.sh plan "$RUNNER_TEMP/mend/$TEAM"
      - uses: actions/upload-artifact@v4
        with:
          name: mend-${{ matrix.team }}
          path: ${{ runner.temp }}/mend
          retention-days: 1

  # The only job that can write to the repository. It runs neither azdrift nor Terraform, and cannot sign in to Azure.
  propose:
    needs: mend
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' }}
    runs-on: ubuntu-latest
    concurrency: azdrift-propose
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: mend-*
          merge-multiple: true
          path: ${{ runner.temp }}/mend
      - name: Propose the edits
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          FORGE=github bash .github/mend-the-code.sh propose "$RUNNER_TEMP"/mend/*
