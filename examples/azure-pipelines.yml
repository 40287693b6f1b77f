# For the repository that holds your Terraform and azdrift.toml. List your roots below, and set the variable
# AZDRIFT_RELEASE_URL to where one release's files are: …/releases/download/vX.Y.Z.
# It names two service connections with workload identity federation: azdrift-reader and terraform-plan.
# In Azure Repos, a branch policy starts the pull request runs.
# To let a deletion through, run it again with the queue-time variable MAY_DESTROY set to true.
# Copy the three scripts beside this file to .pipelines/. The nightly job needs the variable AZDRIFT_URL (the daemon's
# address), the secret variable AZDRIFT_API_TOKEN, and an agent that reaches the daemon.
# For the mend and propose jobs, list your teams below, and set the secret variable REPOSITORY_TOKEN to a personal access
# token with the scope Code (Read & write). Give the build service no right to write: every sign-in step has its token.
# The gate neither notifies nor opens the daemon's database, so it can share its config.
trigger: none
pr: [main]

schedules:
  - cron: "17 5 * * *"
    branches:
      include: [main]
    always: true

pool:
  vmImage: ubuntu-latest

variables:
  ARM_USE_OIDC: "true"

jobs:
  - job: nightly
    condition: ne(variables['Build.Reason'], 'PullRequest')
    steps:
      # From the Terraform extension by Microsoft DevLabs.
      - task: TerraformInstaller@1
      - task: AzureCLI@2
        displayName: Plan the states that need it
        env:
          SYSTEM_ACCESSTOKEN: $(System.AccessToken)
          AZDRIFT_API_TOKEN: $(AZDRIFT_API_TOKEN)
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
            trap 'echo "##vso[task.uploadsummary]$PWD/plan.md"' EXIT
            bash .pipelines/plan-where-needed.sh > plan.md

  - job: gate
    condition: eq(variables['Build.Reason'], 'PullRequest')
    strategy:
      # This team's roots: each one's directory, and its state's name as a scan prints it.
      matrix:
        shop: { ROOT: stacks/shop, STATE: shop }
    steps:
      - task: TerraformInstaller@1
      - task: Bash@3
        displayName: Install
        inputs:
          targetType: inline
          script: |
            set -euo pipefail
            cd "$AGENT_TEMPDIRECTORY"
            curl --fail --silent --show-error --location --remote-name-all "$AZDRIFT_RELEASE_URL"/{azdrift-x86_64-linux.tar.gz,SHA256SUMS}
            sha256sum --check --ignore-missing SHA256SUMS
            mkdir azdrift-bin
            tar -xzf azdrift-x86_64-linux.tar.gz -C azdrift-bin
            echo "##vso[task.prependpath]$PWD/azdrift-bin"
      - task: AzureCLI@2
        displayName: Plan
        env:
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
            terraform -chdir="$ROOT" init -input=false
            terraform -chdir="$ROOT" plan -input=false -out=tfplan
            terraform -chdir="$ROOT" show -json tfplan > plan.json
      - task: Bash@3
        displayName: Judge the plan
        inputs:
          targetType: inline
          script: |
            set -euo pipefail
            stop=destroy,contested
            if [ "${MAY_DESTROY:-}" = true ]; then stop=contested; fi
            trap 'echo "##vso[task.uploadsummary]$PWD/plan.md"' EXIT
            azdrift explain-plan plan.json --config azdrift.toml --state-name "$STATE" --fail-on "$stop" --format markdown > plan.md
      - task: AzureCLI@2
        displayName: Judge the team's state
        condition: succeededOrFailed()
        env:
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
            azdrift scan --config azdrift.toml --no-notify --only "$STATE" --fail-on orphaned,failed,contested --format markdown > drift.md

  - job: mend
    condition: eq(variables['Build.SourceBranch'], 'refs/heads/main')
    strategy:
      # Each team, and a glob for its states' names.
      matrix:
        shop: { TEAM: shop, STATES: "shop*" }
    steps:
      - task: TerraformInstaller@1
      - task: Bash@3
        displayName: Install
        inputs:
          targetType: inline
          script: |
            set -euo pipefail
            cd "$AGENT_TEMPDIRECTORY"
            curl --fail --silent --show-error --location --remote-name-all "$AZDRIFT_RELEASE_URL"/{azdrift-x86_64-linux.tar.gz,SHA256SUMS}
            sha256sum --check --ignore-missing SHA256SUMS
            mkdir azdrift-bin
            tar -xzf azdrift-x86_64-linux.tar.gz -C azdrift-bin
            echo "##vso[task.prependpath]$PWD/azdrift-bin"
      - task: AzureCLI@2
        displayName: Edit the code
        env:
          SYSTEM_ACCESSTOKEN: $(System.AccessToken)
        inputs:
          azureSubscription: azdrift-reader
          scriptType: bash
          scriptLocation: inlineScript
          inlineScript: |
            set -euo pipefail
            export ARM_TENANT_ID="$AZURESUBSCRIPTION_TENANT_ID" ARM_CLIENT_ID="$AZURESUBSCRIPTION_CLIENT_ID"
            export ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID="$AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"
            bash .pipelines/mend-the-code.sh edit "$AGENT_TEMPDIRECTORY/mend/$TEAM" "$STATES"
      - task: AzureCLI@2
        displayName: Plan the edits
        env:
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
            bash .pipelines/mend-the-code.sh plan "$AGENT_TEMPDIRECTORY/mend/$TEAM"
      - publish: $(Agent.TempDirectory)/mend
        artifact: mend-$(TEAM)

  # The only job that can write to the repository. It runs neither azdrift nor Terraform, and does not sign in to Azure.
  - job: propose
    dependsOn: mend
    condition: and(succeededOrFailed(), eq(variables['Build.SourceBranch'], 'refs/heads/main'))
    steps:
      - checkout: self
      - download: current
      - task: Bash@3
        displayName: Propose the edits
        env:
          AZURE_DEVOPS_EXT_PAT: $(REPOSITORY_TOKEN)
        inputs:
          targetType: inline
          script: |
            set -euo pipefail
            GIT_CONFIG_VALUE_0="Authorization: Basic $(printf ':%s' "$AZURE_DEVOPS_EXT_PAT" | base64 --wrap=0)"
            export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0
            FORGE=azure bash .pipelines/mend-the-code.sh propose "$PIPELINE_WORKSPACE"/mend-*/*
