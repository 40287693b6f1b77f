# For the repository that holds your Terraform and azdrift.toml. Set the variable AZDRIFT_GIT_URL.
# It names two service connections with workload identity federation: azdrift-reader and terraform-plan.
# In Azure Repos, a branch policy starts the pull request runs.
trigger: none
pr: [main]

schedules:
  - cron: "17 5 * * *"
    branches:
      include: [main]
    always: true

pool:
  vmImage: ubuntu-latest

jobs:
  - job: scan
    condition: ne(variables['Build.Reason'], 'PullRequest')
    steps:
      - bash: |
          rustup update stable && cargo +stable install --locked --git "$AZDRIFT_GIT_URL"
        displayName: Install
      - task: AzureCLI@2
        displayName: Scan
        env:
          ARM_USE_OIDC: "true"
          SYSTEM_ACCESSTOKEN: $(System.AccessToken)
        inputs:
          azureSubscription: azdrift-reader
          scriptType: bash
          scriptLocation: inlineScript
          inlineScript: |
            set -euo pipefail
            export ARM_TENANT_ID="$AZURESUBSCRIPTION_TENANT_ID" ARM_CLIENT_ID="$AZURESUBSCRIPTION_CLIENT_ID"
            export ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID="$AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"
            trap 'echo "##vso[task.uploadsummary]$PWD/drift.md"' EXIT
            azdrift scan --config azdrift.toml --format markdown > drift.md

  - job: explain_plan
    condition: eq(variables['Build.Reason'], 'PullRequest')
    steps:
      # From the Terraform extension by Microsoft DevLabs.
      - task: TerraformInstaller@1
      - bash: |
          rustup update stable && cargo +stable install --locked --git "$AZDRIFT_GIT_URL"
        displayName: Install
      - task: AzureCLI@2
        displayName: Plan and explain
        env:
          ARM_USE_OIDC: "true"
          SYSTEM_ACCESSTOKEN: $(System.AccessToken)
        inputs:
          azureSubscription: terraform-plan
          scriptType: bash
          scriptLocation: inlineScript
          inlineScript: |
            set -euo pipefail
            export ARM_TENANT_ID="$AZURESUBSCRIPTION_TENANT_ID" ARM_CLIENT_ID="$AZURESUBSCRIPTION_CLIENT_ID"
            export ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID="$AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"
            ARM_SUBSCRIPTION_ID=$(az account show --query id --output tsv)
            export ARM_SUBSCRIPTION_ID
            terraform init -input=false
            terraform plan -input=false -out=tfplan
            trap 'echo "##vso[task.uploadsummary]$PWD/plan.md"' EXIT
            terraform show -json tfplan | azdrift explain-plan - --format markdown --fail-on critical > plan.md
