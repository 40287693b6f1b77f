variable "name" {
  description = "The identity's name."
  type        = string
  default     = "id-azdrift"
}

variable "resource_group_name" {
  description = "An existing resource group to hold the identity."
  type        = string
}

variable "location" {
  description = "The identity's region."
  type        = string
}

variable "oidc_issuer_url" {
  description = "The cluster's issuer: az aks show -g GROUP -n CLUSTER --query oidcIssuerProfile.issuerUrl"
  type        = string
}

variable "namespace" {
  description = "The namespace that the chart is installed in."
  type        = string
  default     = "azdrift"
}

variable "service_account" {
  description = "The service account of the pods that scan: kubectl get serviceaccounts -n NAMESPACE"
  type        = string
}

variable "subscription_ids" {
  description = "Every subscription that the states mention."
  type        = set(string)

  validation {
    condition     = length(var.subscription_ids) > 0 && alltrue([for id in var.subscription_ids : can(regex("^[0-9a-fA-F-]{36}$", id))])
    error_message = "Give at least one subscription ID, without /subscriptions/. `az account list` shows them."
  }
}

variable "state_storage_account_id" {
  description = "The resource ID of the storage account that holds the states."
  type        = string
}

variable "state_container" {
  description = "The container that holds the states."
  type        = string
  default     = "tfstate"
}
