# Copy to .github/workflows/ in the repository that holds your Terraform and azdrift.toml.
# Repository variables: AZDRIFT_GIT_URL, AZURE_TENANT_ID, AZURE_SUBSCRIPTION_ID,
# AZDRIFT_CLIENT_ID (the read-only identity) and TERRAFORM_CLIENT_ID (the one that plans).
name: drift

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
  pull_request:

permissions:
  contents: read
  id-token: write

defaults:
  run:
    shell: bash

env:
  AZDRIFT_GIT_URL: ${{ vars.AZDRIFT_GIT_URL }}
  ARM_USE_OIDC: "true"
  ARM_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}

jobs:
  scan:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    env:
      ARM_CLIENT_ID: ${{ vars.AZDRIFT_CLIENT_ID }}
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: |
          rustup update stable
          cargo +stable install --locked --git "$AZDRIFT_GIT_URL"
      - name: Scan
        run: |
          azdrift scan --config azdrift.toml --format markdown >> "$GITHUB_STEP_SUMMARY"

  explain-plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    env:
      ARM_CLIENT_ID: ${{ vars.TERRAFORM_CLIENT_ID }}
      ARM_SUBSCRIPTION_ID: ${{ vars.AZURE_SUBSCRIPTION_ID }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - name: Install
        run: |
          rustup update stable
          cargo +stable install --locked --git "$AZDRIFT_GIT_URL"
      - name: Plan and explain
        run: |
          terraform init -input=false
          terraform plan -input=false -out=tfplan
          terraform show -json tfplan | azdrift explain-plan - --format markdown --fail-on critical >> "$GITHUB_STEP_SUMMARY"
