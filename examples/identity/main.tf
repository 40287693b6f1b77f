# An identity that can only read, for azdrift's pods on AKS.

terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.74"
    }
  }
}

provider "azurerm" {
  features {}
}

resource "azurerm_user_assigned_identity" "this" {
  name                = var.name
  resource_group_name = var.resource_group_name
  location            = var.location
}

resource "azurerm_federated_identity_credential" "service_account" {
  name                      = "kubernetes"
  user_assigned_identity_id = azurerm_user_assigned_identity.this.id
  issuer                    = var.oidc_issuer_url
  subject                   = "system:serviceaccount:${var.namespace}:${var.service_account}"
  audience                  = ["api://AzureADTokenExchange"]
}

# principal_type spares Azure a lookup that fails while a new identity is still replicating.
resource "azurerm_role_assignment" "subscription" {
  for_each = var.subscription_ids

  scope                = "/subscriptions/${each.value}"
  role_definition_name = "Reader"
  principal_id         = azurerm_user_assigned_identity.this.principal_id
  principal_type       = "ServicePrincipal"
}

resource "azurerm_role_assignment" "states" {
  scope                = "${var.state_storage_account_id}/blobServices/default/containers/${var.state_container}"
  role_definition_name = "Storage Blob Data Reader"
  principal_id         = azurerm_user_assigned_identity.this.principal_id
  principal_type       = "ServicePrincipal"
}

output "client_id" {
  description = "The identity's client ID, for the chart."
  value       = azurerm_user_assigned_identity.this.client_id
}

output "tenant_id" {
  description = "The identity's tenant."
  value       = azurerm_user_assigned_identity.this.tenant_id
}
